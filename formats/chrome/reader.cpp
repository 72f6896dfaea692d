#include "formats/chrome/reader.hpp"

#include <absl/container/flat_hash_map.h>

#include "formats/chrome/labels.hpp"
#include "formats/chrome/origin.hpp"
#include "formats/chrome/pytorch.hpp"
#include "formats/chrome/scan.hpp"
#include "formats/json/repair.hpp"
#include "formats/model/error.hpp"
#include "formats/model/finish.hpp"

namespace peakscope {
namespace chrome {
namespace {

/// Appends batches to a Trace, turning their own numbering of labels and tracks into the trace's.
class TraceBuilder {
 public:
  explicit TraceBuilder(const ReadOptions& options) : options_(options) {}

  void add(const BatchContents& batch) {
    renumber(batch);
    for (const BatchContents::SpanEvent& event : batch.spans) add_span(event);
    for (auto [record, device] : batch.records) {
      record.track = tracks_[record.track];
      memory_of(device).records.push_back(record);
    }
    for (const Instant& instant : batch.instants) {
      trace_.instants.push_back({instant.time, instant.offset, tracks_[instant.track], labels_[instant.label]});
    }
    for (const FlowPoint& flow : batch.flows)
      trace_.flows.push_back({flow.time, flow.id, tracks_[flow.track], flow.phase});
    for (const auto& [series, sample] : batch.counters) counter_for(series).samples.push_back(sample);
    for (const Event& event : batch.metadata) add_metadata(event);
    trace_.notices.add(batch.notices);
    trace_.memory_events += batch.memory_events;
    events_ += batch.events;
    foreign_objects_ += batch.foreign_objects;
    samples_ += batch.counters.size();
    options_.check_memory(bytes_used());
  }

  Trace finish(const ScanResult& scan) && {
    if (events_ == 0 && foreign_objects_ > 0) throw Error("not a trace: its objects are no trace events");
    trace_.notices.add(scan.notices);
    for (Track& track : trace_.tracks) {
      track.process_name = process_names_[track.process_id];
      if (const auto named = thread_names_.find({track.process_id, track.thread_id}); named != thread_names_.end()) {
        track.thread_name = named->second;
      }
    }
    EndsByTrack ends(std::move_iterator(ends_.begin()), std::move_iterator(ends_.end()));
    pair_ends(trace_, std::move(ends));
    finish_trace(trace_);
    trace_.origin = describe_origin(scan, trace_);
    return std::move(trace_);
  }

 private:
  using ThreadKey = std::pair<StringId, StringId>;

  uint64_t bytes_used() const {
    constexpr uint64_t kBytesPerEvent = 48;
    constexpr uint64_t kBytesPerTrack = 160;
    return (events_ * kBytesPerEvent) + (samples_ * sizeof(CounterSample)) + (trace_.tracks.size() * kBytesPerTrack) +
           trace_.strings.bytes_used() + label_numbering_.bytes_used();
  }

  StringId intern(std::string_view value) { return intern_value(value, trace_.strings); }

  void renumber(const BatchContents& batch) {
    tracks_.clear();
    label_numbering_.number(batch.labels, labels_);
    for (const TrackSource& source : batch.tracks) tracks_.push_back(track_for(source));
  }

  TrackIndex track_for(const TrackSource& source) {
    const ThreadKey key(intern(source.pid), intern(source.tid));
    const auto [entry, is_new] = track_indices_.try_emplace(std::pair(key, source.is_async), trace_.tracks.size());
    if (is_new) {
      trace_.tracks.push_back({.process_id = key.first,
                               .thread_id = key.second,
                               .kind = source.is_async ? TrackKind::kAsync : TrackKind::kThread});
    }
    return entry->second;
  }

  void add_span(const BatchContents::SpanEvent& event) {
    Span span = event.span;
    span.label = labels_[span.label];
    const Label& label = trace_.label(span);
    const TrackIndex index = tracks_[event.track];
    Track& track = trace_.tracks[index];
    if (span.end == kAwaitsEnd) {
      Column<SpanEnd>& ends = ends_[index];
      if (event.is_end) {
        ends.push_back({span.start, span.offset, track.kind == TrackKind::kAsync ? span.link : 0, label.name});
        return;
      }
    } else if (span.unfinished) {
      trace_.has_unfinished_spans = true;
    }
    if (track.kind != TrackKind::kAsync) link(span, label, event, track);
    track.spans.push_back(span);
  }

  void link(Span& span, const Label& label, const BatchContents::SpanEvent& event, Track& track) {
    if (label.device.is_gpu()) track.kind = TrackKind::kDevice;
    if (is_device_work(label.kind)) {
      trace_.launches.push_back({.correlation = span.link, .external_id = event.external_id, .bytes = event.bytes});
      span.link = static_cast<int64_t>(trace_.launches.size()) - 1;
    } else if (label.kind == SpanKind::kOperator) {
      span.link = event.external_id;
      if (label.role <= Role::kCustomOperator && trace_.strings[label.name] == "unknown") {
        trace_.notices.add(NoticeKind::kUnknownName, span.offset);
      }
    }
  }

  DeviceMemory& memory_of(Device device) {
    if (device.number == Device::kCustom) device.custom_name = trace_.strings[intern(device.custom_name)];
    const auto found = std::ranges::find(trace_.memory, device, &DeviceMemory::device);
    return found != trace_.memory.end() ? *found : trace_.memory.emplace_back(DeviceMemory{.device = device});
  }

  Counter& counter_for(std::string_view series) {
    const auto [entry, is_new] = counter_indices_.try_emplace(trace_.strings.intern(series), trace_.counters.size());
    if (is_new) {
      const size_t split = series.find('\n');
      trace_.counters.push_back(
          {trace_.strings.intern(series.substr(0, split)), trace_.strings.intern(series.substr(split + 1)), {}});
    }
    return trace_.counters[entry->second];
  }

  void add_metadata(const Event& event) {
    if (event.name == kBaselineName) {
      const std::optional<Device> device = memory_device(event.known);
      const int64_t bytes = integer_or(event.known.bytes, 0);
      if (device) memory_of(*device).stated_baseline = std::clamp<int64_t>(bytes, 0, kLargestSize);
      return;
    }
    json::for_each_member(event.args, [&](std::string_view key, std::string_view value) {
      if (key != "name") return;
      if (event.name == R"("process_name")") process_names_[intern(event.pid)] = intern(value);
      if (event.name == R"("thread_name")")
        thread_names_[ThreadKey{intern(event.pid), intern(event.tid)}] = intern(value);
    });
  }

  const ReadOptions& options_;
  Trace trace_;
  uint64_t events_ = 0;
  uint64_t foreign_objects_ = 0;
  uint64_t samples_ = 0;
  std::vector<LabelIndex> labels_;  ///< Of the current batch.
  std::vector<TrackIndex> tracks_;  ///< Of the current batch.
  LabelNumbering label_numbering_{trace_};
  absl::flat_hash_map<std::pair<ThreadKey, bool>, TrackIndex> track_indices_;
  absl::flat_hash_map<StringId, size_t> counter_indices_;
  absl::flat_hash_map<StringId, StringId> process_names_;
  absl::flat_hash_map<ThreadKey, StringId> thread_names_;
  absl::flat_hash_map<TrackIndex, Column<SpanEnd>> ends_;  ///< Has every track with a span that awaits its end.
};

}  // namespace
}  // namespace chrome

Trace read_chrome_trace(Input& input, const ReadOptions& options) {
  chrome::TraceBuilder builder(options);
  const chrome::ScanResult scan = chrome::scan_events(input, options, [&] {
    return chrome::make_model_batch([&](const chrome::BatchContents& batch) { builder.add(batch); });
  });
  return std::move(builder).finish(scan);
}

std::string read_event_text(const Trace& trace, uint64_t offset) {
  constexpr size_t kFirstRead = 2048;
  const auto& [start, input] = *std::prev(trace.inputs.upper_bound(offset));
  input->file().throw_if_changed();
  const std::unique_ptr<Stream> stream = input->open_at(offset - start);
  std::string text;
  for (bool more = true; more;) {
    more = stream->append_to(text, std::max(text.size(), kFirstRead));
    const json::PaddedText padded(text);
    json::Repairer repairer(padded, offset, !more);
    if (!text.starts_with('{') || repairer.read_object(0) != json::Repairer::Outcome::kComplete) continue;
    json::PaddedText event;
    Notices already_counted;
    repairer.deliver(event, already_counted);
    return std::string(event.view());
  }
  throw Error("no event starts at this place in the file");
}

}  // namespace peakscope
