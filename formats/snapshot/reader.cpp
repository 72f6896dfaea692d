#include "formats/snapshot/reader.hpp"

#include <map>

#include "formats/io/input.hpp"
#include "formats/model/arithmetic.hpp"
#include "formats/model/error.hpp"
#include "formats/model/finish.hpp"
#include "formats/model/roles.hpp"
#include "formats/snapshot/scopes.hpp"

namespace peakscope {
namespace snapshot {
namespace {

using Value = Pickle::Value;

/// What the snapshot says of one device.
struct DeviceState {
  struct LiveBlock {
    int64_t address;
    int64_t bytes;
    Value frames;
  };
  std::vector<LiveBlock> blocks;
  int64_t allocated = 0;
  SegmentSummary segments;
  Value history{};
};

class SnapshotReader {
 public:
  SnapshotReader(const Pickle& pickle, const ReadOptions& options)
      : pickle_(pickle), options_(options), stacks_(pickle, trace_.strings), scopes_(trace_) {}

  Trace read() && {
    // torch.cuda.memory_snapshot() gives the list of segments alone.
    const Value root = pickle_.root();
    const Value segments = pickle_.is_list(root) ? root : pickle_.member(root, "segments");
    if (!pickle_.is_list(segments)) refuse();
    pickle_.for_each(segments, [&](Value segment) { read_segment(segment); });
    int64_t number = 0;
    pickle_.for_each(pickle_.member(root, "device_traces"), [&](Value history) { device(number++).history = history; });
    for (const auto& [id, state] : devices_) read_device({id}, state);
    read_annotations(pickle_.member(root, "external_annotations"));
    finish_trace(trace_);
    trace_.origin = {
        .format = Format::kMemorySnapshot, .producer = "PyTorch allocator", .text_bytes = pickle_.bytes_read()};
    return std::move(trace_);
  }

 private:
  [[noreturn]] static void refuse() { throw Error("not a trace: this pickle is no PyTorch memory snapshot"); }

  std::optional<int64_t> integer(Value object, std::string_view key) const {
    return pickle_.integer(pickle_.member(object, key));
  }
  int64_t size(Value object, std::string_view key, int64_t fallback = 0) const {
    return std::clamp<int64_t>(integer(object, key).value_or(fallback), 0, kLargestSize);
  }
  Nanoseconds time_of(Value entry, Nanoseconds fallback) const {
    const std::optional<int64_t> micros = integer(entry, "time_us");
    return micros ? std::clamp<int64_t>(*micros, 0, kLatestTime / 2000) * 1000 : fallback;
  }
  DeviceState& device(int64_t number) {
    return devices_[static_cast<int32_t>(std::clamp<int64_t>(number, 0, kMostDevices))];
  }

  void read_segment(Value segment) {
    if (!integer(segment, "total_size")) refuse();
    DeviceState& state = device(integer(segment, "device").value_or(0));
    accumulate(state.segments.reserved_bytes, size(segment, "total_size"));
    int64_t address = integer(segment, "address").value_or(0);
    Segment& kept = state.segments.all.emplace_back(Segment{address, size(segment, "total_size")});
    int64_t gap = 0;
    pickle_.for_each(pickle_.member(segment, "blocks"), [&](Value block) {
      const int64_t bytes = size(block, "size");
      kept.parts.push_back({bytes, !pickle_.text(pickle_.member(block, "state")).starts_with("active")});
      if (!kept.parts.back().is_free) {
        state.blocks.push_back(read_live_block(block, address));
        accumulate(state.allocated, state.blocks.back().bytes);
        gap = 0;
      } else {
        accumulate(state.segments.free_bytes, bytes);
        accumulate(gap, bytes);
        state.segments.largest_free_gap = std::max(state.segments.largest_free_gap, gap);
      }
      address = static_cast<int64_t>(static_cast<uint64_t>(address) + static_cast<uint64_t>(bytes));
    });
  }

  /// The older layout keeps a block's request and frames in the first entry of its history.
  DeviceState::LiveBlock read_live_block(Value block, int64_t address) const {
    Value latest{};
    pickle_.for_each(pickle_.member(block, "history"),
                     [&](Value entry) { latest = latest == Value{} ? entry : latest; });
    return {integer(block, "address").value_or(address),
            size(block, "requested_size", size(latest, "real_size", size(block, "size"))),
            pickle_.member(latest == Value{} ? block : latest, "frames")};
  }

  void add_record(MemoryRecord record, Value frames) {
    Column<MemoryRecord>& records = trace_.memory.back().records;
    // A time of its own puts each record in its own span. The clock counts microseconds, which leaves room.
    if (!records.empty()) record.time = std::max(record.time, records.back().time + 2);
    record.track = static_cast<TrackIndex>(trace_.tracks.size() - 1);
    records.push_back(record);
    scopes_.add(record.track, record.time, stacks_.read(frames), record.bytes > 0);
    trace_.memory_events += record.out_of_memory ? 0 : 1;
    constexpr uint64_t kBytesPerRecord = sizeof(MemoryRecord) + (2 * sizeof(Span));
    options_.check_memory(pickle_.bytes_used() + trace_.strings.bytes_used() +
                          (trace_.memory_events * kBytesPerRecord));
  }

  /// Totals count from zero here. Returns what the history adds to the allocated and to the reserved bytes.
  std::pair<int64_t, int64_t> read_history(Value history) {
    int64_t allocated = 0;
    int64_t reserved = 0;
    Nanoseconds time = 0;
    pickle_.for_each(history, [&](Value entry) {
      const std::string_view action = pickle_.text(pickle_.member(entry, "action"));
      const bool frees = action == "free_completed" || action == "free";
      if (action == "segment_alloc" || action == "segment_map") accumulate(reserved, size(entry, "size"));
      if (action == "segment_free" || action == "segment_unmap") accumulate(reserved, -size(entry, "size"));
      if (action != "alloc" && action != "oom" && !frees) return;
      const int64_t bytes = frees ? -size(entry, "size") : size(entry, "size");
      if (action != "oom") accumulate(allocated, bytes);
      time = time_of(entry, time + 1000);
      add_record({time, bytes, integer(entry, "addr").value_or(kAbsent), allocated, reserved, 0, action == "oom"},
                 pickle_.member(entry, "frames"));
      DeviceMemory& memory = trace_.memory.back();
      if (action == "oom") memory.free_on_device[memory.records.back().time] = size(entry, "device_free");
    });
    return {allocated, reserved};
  }

  void read_device(Device id, const DeviceState& state) {
    DeviceMemory& memory = trace_.memory.emplace_back(DeviceMemory{.device = id, .segments = state.segments});
    trace_.tracks.push_back({.process_id = trace_.strings.intern("0"), .thread_id = trace_.strings.intern(id.name())});
    const auto [allocated, reserved] = read_history(state.history);
    memory.stated_baseline = std::clamp<int64_t>(state.allocated - allocated, 0, kLargestSize);
    for (MemoryRecord& record : memory.records) {
      record.allocated = std::clamp<int64_t>(record.allocated + memory.stated_baseline, 0, kLargestSize);
      record.reserved = std::clamp<int64_t>(record.reserved, -kLargestSize, kLargestSize) +
                        std::clamp<int64_t>(state.segments.reserved_bytes - reserved, 0, kLargestSize);
    }
    if (!memory.records.empty()) {
      latest_time_ = std::max(latest_time_, memory.records.back().time);
    } else if (state.segments.all.empty()) {
      trace_.memory.pop_back();
      trace_.tracks.pop_back();
    } else {
      replay_final_state(state);
    }
  }

  void replay_final_state(const DeviceState& state) {
    trace_.notices.add(NoticeKind::kHistoryMissing, 0);
    trace_.memory.back().stated_baseline = 0;
    for (const auto& [address, bytes, frames] : state.blocks) {
      add_record({latest_time_, bytes, address, kAbsent, state.segments.reserved_bytes}, frames);
    }
  }

  /// Scopes of record_function, which can serve as steps.
  void read_annotations(Value annotations) {
    Track track{.process_id = trace_.strings.intern("0"), .thread_id = trace_.strings.intern("annotations")};
    Column<SpanEnd> ends;
    absl::flat_hash_map<StringId, LabelIndex> labels;
    pickle_.for_each(annotations, [&](Value entry) {
      const std::string_view text = pickle_.text(pickle_.member(entry, "name")).substr(0, 1024);
      const StringId name = trace_.strings.intern(text);
      const uint64_t order = track.spans.size() + ends.size();
      if (pickle_.text(pickle_.member(entry, "stage")) != "START") {
        ends.push_back({.time = time_of(entry, 0), .offset = order, .name = name});
        return;
      }
      const auto [label, is_new] = labels.try_emplace(name, static_cast<LabelIndex>(trace_.labels.size()));
      if (is_new)
        trace_.labels.push_back({.name = name, .role = text.starts_with(kStepPrefix) ? Role::kStep : Role::kNone});
      track.spans.push_back({time_of(entry, 0), kAwaitsEnd, order, 0, label->second, true});
    });
    if (track.spans.empty()) return;
    EndsByTrack all;
    all.emplace_back(trace_.tracks.size(), std::move(ends));
    trace_.tracks.push_back(std::move(track));
    pair_ends(trace_, std::move(all));
  }

  const Pickle& pickle_;
  const ReadOptions& options_;
  Trace trace_;
  StackReader stacks_;
  ScopeBuilder scopes_;
  std::map<int32_t, DeviceState> devices_;
  Nanoseconds latest_time_ = 0;
};

}  // namespace
}  // namespace snapshot

Trace read_snapshot(Input& input, const ReadOptions& options) {
  const Pickle pickle(input, options);
  return snapshot::SnapshotReader(pickle, options).read();
}

}  // namespace peakscope
