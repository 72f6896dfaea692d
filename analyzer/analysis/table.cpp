#include "analyzer/analysis/table.hpp"

#include "analyzer/analysis/frame_cursor.hpp"
#include "analyzer/analysis/table_rows.hpp"
#include "analyzer/analysis/thread_walk.hpp"
#include "formats/model/adaptive_sort.hpp"
#include "formats/model/arithmetic.hpp"
#include "formats/model/error.hpp"

namespace peakscope {
namespace {

SpanRef ref_of(const Trace& trace, const Track& track, const Span& span) {
  return {static_cast<TrackIndex>(&track - trace.tracks.data()), static_cast<uint32_t>(&span - track.spans.begin())};
}

/// Device time that a host span launched.
struct Charge {
  uint32_t span = 0;
  Nanoseconds time = 0;
};

/// One thread's running sums of the memory of one side, CPU or GPU.
class MemoryFlow {
 public:
  /// The sums at one moment.
  struct Mark {
    int64_t allocated = 0;
    int64_t freed = 0;
    uint32_t records = 0;
  };

  const Mark& now() const { return now_; }

  void add(int64_t bytes) {
    accumulate(bytes > 0 ? now_.allocated : now_.freed, std::abs(bytes));
    const int64_t level = now_.allocated - now_.freed;
    while (!maxima_.empty() && maxima_.back().level <= level) maxima_.pop_back();
    maxima_.push_back({now_.records++, level});
  }

  void charge_sums(const Mark& since, Cost& cost) const {
    accumulate(cost.allocated, now_.allocated - since.allocated);
    accumulate(cost.freed, now_.freed - since.freed);
  }

  void charge_peak(const Mark& since, Cost& cost) const {
    if (since.records == now_.records) return;
    const int64_t highest = std::ranges::lower_bound(maxima_, since.records, {}, &Maximum::record)->level;
    cost.peak = std::max(cost.peak, highest - (since.allocated - since.freed));
  }

 private:
  struct Maximum {
    uint32_t record;
    int64_t level;
  };

  Mark now_;
  std::vector<Maximum> maxima_;  ///< The levels that no later one reaches.
};

struct Marks {
  Nanoseconds time = 0;
  Nanoseconds device_time = 0;
  MemoryFlow::Mark cpu;
  MemoryFlow::Mark device;
};

/// A row's total grows while any of its spans is open, so that recursion counts once.
struct Activity {
  uint32_t open_spans = 0;
  Marks since;
};

/// The activity of each row that has a span open.
class OpenRows {
 public:
  Activity& operator[](RowIndex row) { return activities_[places_[row]]; }

  Activity& enter(RowIndex row) {
    while (places_.size() <= row) places_.push_back(kNoIndex);
    if (places_[row] == kNoIndex) {
      if (free_.empty()) {
        free_.push_back(static_cast<uint32_t>(activities_.size()));
        activities_.emplace_back();
      }
      places_[row] = free_.back();
      free_.pop_back();
    }
    return (*this)[row];
  }

  /// Its last open span has closed.
  void leave(RowIndex row) { free_.push_back(std::exchange(places_[row], kNoIndex)); }

 private:
  Column<uint32_t> places_;
  std::vector<Activity> activities_;
  std::vector<uint32_t> free_;
};

/// Adds one thread's spans and records to the rows.
class ThreadSweep {
 public:
  struct Shared {
    const Trace& trace;
    TimeRange range;
    const TableOptions& options;
    TableRows rows;
    OpenRows activity;

    void tell(RowIndex row, SelfFigure figure, Nanoseconds time, int64_t amount) const {
      if (options.on_charge) options.on_charge(row, figure, time, amount);
    }

    void count_call(RowIndex row, SpanRef ref, Nanoseconds time) {
      const Span& span = trace.span(ref);
      rows.count_call(row, range.clamp(span.end) - range.clamp(span.start));
      if (options.on_call) options.on_call(rows[row], ref);
      tell(row, SelfFigure::kCalls, time, 1);
    }
  };

  ThreadSweep(Shared& shared, const Track& track, std::span<const Charge> charges,
              std::span<const ForwardStack> forward)
      : shared_(shared),
        trace_(shared.trace),
        rows_(shared.rows),
        track_(track),
        charges_(charges),
        frames_(trace_, track, rows_.stacks(), forward) {}

  bool wants(const Span& span) const {
    const SpanKind kind = trace_.label(span).kind;
    return track_.kind == TrackKind::kThread && is_host(kind) &&
           (kind != SpanKind::kPythonFrame || shared_.options.python_frames);
  }

  void open(const Span& span, uint32_t index) {
    if (shared_.options.stop.stop_requested()) throw Cancelled();
    pass_time(span.start);
    const Label& label = trace_.label(span);
    Call& call = open_.open(span.end);
    const Call* parent = open_.parent();
    call.span = &span;
    call.is_folded = parent != nullptr && &span != shared_.options.focus && folds_into(span, *parent->span);
    call.row = call.is_folded ? parent->row : count_call(span);
    count_flops(label, call, parent);
    call.launcher = label.kind == SpanKind::kRuntimeCall && parent != nullptr ? parent->launcher : call.row;
    call.cpu = cpu_.now();
    call.device = device_.now();
    if (Activity& activity = shared_.activity.enter(call.row); activity.open_spans++ == 0) {
      activity.since.time = now_;
      activity.since.device_time = device_time_;
      activity.since.cpu = cpu_.now();
      activity.since.device = device_.now();
    }
    charge_launches(index, call);
    last_opened_ = &span;
  }

  void close_until(Nanoseconds time) {
    open_.close_until(time, [&](const Call& call, Nanoseconds end) { close(call, end); });
  }

  void record(const RecordRef& ref) {
    const DeviceMemory& memory = trace_.memory[ref.device];
    const MemoryRecord& record = memory.records[ref.index];
    const Call* call = open_.innermost();
    const int64_t bytes = record.out_of_memory ? 0 : record.bytes;
    const bool is_own_row = call == nullptr || record.out_of_memory;
    const RowIndex index = is_own_row ? rows_.row_of(record) : call->launcher;
    Row& row = rows_[index];
    Cost& cost = memory.device.is_gpu() ? row.device : row.cpu;
    accumulate(cost.self_memory, bytes);
    shared_.tell(index, memory.device.is_gpu() ? SelfFigure::kDeviceMemory : SelfFigure::kCpuMemory, record.time,
                 bytes);
    (memory.device.is_gpu() ? device_ : cpu_).add(bytes);
    if (is_own_row) {
      ++row.calls;
      shared_.tell(index, SelfFigure::kCalls, record.time, 1);
      accumulate(bytes > 0 ? cost.allocated : cost.freed, std::abs(bytes));
      cost.peak = std::max(cost.peak, bytes);
    }
  }

 private:
  /// The outermost open span that has FLOPs, or is a convolution. The spans inside it do the same arithmetic.
  struct Arithmetic {
    RowIndex row = kNoIndex;
    bool is_whole = false;
    bool is_counted = false;
  };

  struct Call {
    const Span* span = nullptr;
    RowIndex row = 0;
    RowIndex launcher = 0;  ///< The row that pays for its device work and memory: around a runtime call, else its own.
    Arithmetic arithmetic;
    bool is_folded = false;
    MemoryFlow::Mark cpu;
    MemoryFlow::Mark device;
  };

  void pass_time(Nanoseconds time) {
    time = shared_.range.clamp(time);
    if (const Call* call = open_.innermost()) {
      accumulate(rows_[call->row].cpu.self_time, time - now_);
      shared_.tell(call->row, SelfFigure::kCpuTime, now_, time - now_);
    }
    now_ = time;
  }

  RowIndex row_of(const Span& span) {
    if (&span == shared_.options.focus) return rows_.focus_row();
    return rows_.needs_stacks() ? rows_.row_of(span.label, frames_.stack_of(span)) : rows_.row_of(span.label);
  }

  RowIndex count_call(const Span& span) {
    const RowIndex index = row_of(span);
    shared_.count_call(index, ref_of(trace_, track_, span), now_);
    return index;
  }

  /// A padding such as "same" is not recorded, but the convolution inside has it as numbers.
  void count_flops(const Label& label, Call& call, const Call* parent) {
    Arithmetic& arithmetic = call.arithmetic;
    if (parent != nullptr) arithmetic = parent->arithmetic;
    if (call.is_folded || (label.flops == kAbsent && !label.is_convolution)) return;
    if (label.is_activation && !shared_.options.counts_activations) return;
    if (arithmetic.row == call.row) rows_.note_repeated_call(call.row);
    if (arithmetic.row == kNoIndex)
      arithmetic = {call.row, shared_.range.contains(call.span->start) && shared_.range.contains(call.span->end)};
    if (label.flops != kAbsent && !std::exchange(arithmetic.is_counted, true))
      rows_.add_flops(arithmetic.row, label.flops, arithmetic.is_whole);
  }

  /// PyTorch's rule: a span that is the only child of one with the same name is no call of its own.
  bool folds_into(const Span& span, const Span& parent) const {
    const Label& label = trace_.label(span);
    if (label.name != trace_.label(parent).name || label.kind == SpanKind::kGeneric) return false;
    if (&parent != last_opened_ || span.end > parent.end) return false;
    const Span* next = std::ranges::lower_bound(&span + 1, track_.spans.end(), span.end, {}, &Span::start);
    for (; next != track_.spans.end() && next->start < parent.end; ++next) {
      if (wants(*next)) return next->end > parent.end;
    }
    return true;
  }

  void charge_launches(uint32_t index, const Call& call) {
    for (; !charges_.empty() && charges_.front().span <= index; charges_ = charges_.subspan(1)) {
      if (charges_.front().span != index) continue;
      const Nanoseconds time = charges_.front().time;
      accumulate(rows_[call.launcher].device.self_time, time);
      shared_.tell(call.launcher, SelfFigure::kDeviceTime, now_, time);
      accumulate(device_time_, time);
      // The runtime call itself is open, but it is not what the work belongs to.
      if (call.launcher != call.row) accumulate(shared_.activity[call.row].since.device_time, time);
    }
  }

  void close(const Call& call, Nanoseconds end) {
    pass_time(end);
    Row& row = rows_[call.row];
    if (!call.is_folded) {
      cpu_.charge_peak(call.cpu, row.cpu);
      device_.charge_peak(call.device, row.device);
    }
    Activity& activity = shared_.activity[call.row];
    if (--activity.open_spans > 0) return;
    accumulate(row.cpu.time, now_ - activity.since.time);
    accumulate(row.device.time, device_time_ - activity.since.device_time);
    cpu_.charge_sums(activity.since.cpu, row.cpu);
    device_.charge_sums(activity.since.device, row.device);
    shared_.activity.leave(call.row);
  }

  Shared& shared_;
  const Trace& trace_;
  TableRows& rows_;
  const Track& track_;
  std::span<const Charge> charges_;
  FrameCursor frames_;
  OpenSpans<Call> open_;
  const Span* last_opened_ = nullptr;
  Nanoseconds now_ = 0;
  Nanoseconds device_time_ = 0;
  MemoryFlow cpu_;
  MemoryFlow device_;
};

/// Fills the device rows. Returns, by host track, what its spans launched.
std::vector<std::vector<Charge>> add_device_work(ThreadSweep::Shared& shared, Table& table) {
  const Trace& trace = shared.trace;
  std::vector<std::vector<Charge>> charges(trace.tracks.size());
  for_each_device_work(trace, shared.range, [&](SpanRef ref, const Span& work, const Launch& launch) {
    const Nanoseconds time = shared.range.clamp(work.end) - shared.range.clamp(work.start);
    const Nanoseconds launched = shared.options.on_charge ? trace.launch_time(work) : work.start;
    const RowIndex index = shared.rows.row_of(work.label);
    shared.count_call(index, ref, launched);
    shared.tell(index, SelfFigure::kDeviceTime, launched, time);
    accumulate(shared.rows[index].device.self_time, time);
    accumulate(shared.rows[index].device.time, time);
    accumulate(table.device_time, time);
    if (launch.launcher) {
      charges[launch.launcher.track].push_back({launch.launcher.index, time});
    } else {
      accumulate(table.device_time_without_launcher, time);
    }
  });
  for (std::vector<Charge>& own : charges) {
    adaptive_sort(own, [](const Charge& left, const Charge& right) { return left.span < right.span; });
  }
  return charges;
}

}  // namespace

Table make_table(const Trace& trace, TimeRange range, const TableOptions& options) {
  Table table{.group_by = options.group_by};
  ThreadSweep::Shared shared{trace, range, options, {trace, table}, {}};
  const std::vector<std::vector<Charge>> charges = add_device_work(shared, table);
  const RecordsByTrack records(trace, range);
  const auto forward = shared.rows.needs_stacks() ? find_forward_stacks(trace, shared.rows.stacks())
                                                  : std::vector<std::vector<ForwardStack>>(trace.tracks.size());
  for (TrackIndex index = 0; index < trace.tracks.size(); ++index) {
    const Track& track = trace.tracks[index];
    if (track.kind != TrackKind::kThread && records[index].empty()) continue;
    ThreadSweep sweep(shared, track, charges[index], forward[index]);
    walk_thread(track, records[index], range, sweep);
  }
  shared.rows.finish();
  return table;
}

}  // namespace peakscope
