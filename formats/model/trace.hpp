#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/model/column.hpp"
#include "formats/model/notices.hpp"
#include "formats/model/string_pool.hpp"

namespace peakscope {

class Input;

using Nanoseconds = int64_t;
using TrackIndex = uint32_t;
using LabelIndex = uint32_t;

constexpr uint32_t kNoIndex = std::numeric_limits<uint32_t>::max();
/// Stands for a figure that the trace does not give.
constexpr int64_t kAbsent = std::numeric_limits<int64_t>::min();
/// Readers keep times within ±126 years, so that no difference of two overflows.
constexpr Nanoseconds kLatestTime = 4'000'000'000'000'000'000;
/// Readers keep sizes below 256 TiB.
constexpr int64_t kLargestSize = int64_t{1} << 48;
constexpr int64_t kMostRanks = 1 << 20;
constexpr int64_t kMostDevices = 4096;

/// Includes both ends.
struct TimeRange {
  Nanoseconds from = -kLatestTime;
  Nanoseconds to = kLatestTime;

  bool contains(Nanoseconds time) const { return from <= time && time <= to; }
  /// A span that only touches the range from outside does not overlap it.
  bool overlaps(Nanoseconds start, Nanoseconds end) const {
    return start == end || from == to ? start <= to && from <= end : start < to && from < end;
  }
  Nanoseconds clamp(Nanoseconds time) const { return std::clamp(time, from, to); }
  bool operator==(const TimeRange&) const = default;
};

struct Device {
  static constexpr int32_t kCpu = -1;
  static constexpr int32_t kCustom = -2;
  int32_t number = kCpu;
  std::string_view custom_name;  ///< Of a program's own allocator. One of the trace's strings.

  bool is_gpu() const { return number >= 0; }
  std::string name() const {
    if (number == kCustom) return std::string(custom_name);
    return is_gpu() ? "cuda:" + std::to_string(number) : "cpu";
  }
  auto operator<=>(const Device&) const = default;
};

enum class SpanKind : uint8_t {
  kPythonFrame,
  kGeneric,      ///< From any producer but PyTorch.
  kOperator,     ///< A PyTorch operator or annotation.
  kRuntimeCall,  ///< A call into CUDA or HIP.
  kKernel,
  kCopy,
  kFill,
  kDeviceMarker,  ///< An annotation or wait drawn on a device's track.
  kBookkeeping,   ///< The profiler's own spans.
};

constexpr bool is_host(SpanKind kind) { return kind <= SpanKind::kRuntimeCall; }
constexpr bool is_device_work(SpanKind kind) { return SpanKind::kKernel <= kind && kind <= SpanKind::kFill; }

/// What a span means to a training loop.
enum class Role : uint8_t {
  kNone,
  kCustomOperator,  ///< Such as an autograd.Function or a compiled region.
  kStep,
  kTensorOperator,
  kTensorFactory,
  kBackwardNode,
  kAccumulateGradient,
  kOptimizerStep,
  kModule,
  kParameterSetup,
  kUserFrame,
  kDataLoading,
  kKernelLaunch,
  kGraphCaptureBegin,
  kGraphCaptureEnd,
  kSynchronisation,  ///< The host waits for the GPU.
  kBlockingCall,     ///< A copy or a free, which may wait for the GPU first.
  kStreamWait,       ///< One stream is told to wait for another.
  kCollective,       ///< A kernel, or on the CPU a span, that a whole process group takes part in.
  kPointToPoint,     ///< A kernel that sends to one rank, or receives from one.
};

/// What many spans have in common.
struct Label {
  StringId name{};
  StringId category{};
  StringId input_shapes{};   ///< A JSON array without spaces; empty if not recorded.
  StringId call_stack{};     ///< Frames, innermost first, each ended by a line feed.
  StringId process_group{};  ///< Of a collective; empty if not recorded.
  SpanKind kind = SpanKind::kGeneric;
  Role role = Role::kNone;
  bool is_convolution = false;  ///< Without FLOPs of its own, it takes those of the one inside.
  bool is_activation = false;   ///< Its FLOPs count only on request.
  Device device;                ///< Where device work ran.
  int64_t flops = kAbsent;
  int64_t parameter_bytes = 0;  ///< The size of the parameter whose gradient is accumulated.
};

/// Whether a span says something of the program, as all of the host's do but the Python frames of libraries.
constexpr bool is_telling(const Label& label) {
  if (label.kind == SpanKind::kPythonFrame) return label.role == Role::kModule || label.role == Role::kUserFrame;
  return is_host(label.kind);
}

struct Span {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  uint64_t offset = 0;  ///< Where its event begins in the text.
  /// Device work: an index into Trace::launches. A runtime call: its correlation id. An operator: its external id.
  /// An async span: a hash of its id. A capture's scope: the StringId of its args as JSON.
  int64_t link = 0;
  LabelIndex label = 0;
  bool unfinished = false;
};

struct SpanRef {
  TrackIndex track = kNoIndex;
  uint32_t index = 0;

  explicit operator bool() const { return track != kNoIndex; }
  bool operator==(const SpanRef&) const = default;
};

enum class TrackKind : uint8_t { kThread, kDevice, kAsync };

struct Track {
  StringId process_id{};
  StringId thread_id{};
  StringId process_name{};
  StringId thread_name{};
  TrackKind kind = TrackKind::kThread;
  Column<Span> spans;  ///< By start; of spans that start together, the longer first.
  int64_t rank = 0;    ///< Where ranks share a timeline.
};

/// Ties a piece of device work to the host.
struct Launch {
  int64_t correlation = 0;
  int64_t external_id = 0;
  int64_t bytes = kAbsent;  ///< Of a copy or fill.
  SpanRef call;             ///< The runtime call that launched it, if recorded.
  SpanRef launcher;         ///< `call` if a host span surrounds that, else the operator with `external_id`.
  StringId args{};          ///< In a capture, the work's args as members of a JSON object.
};

struct MemoryRecord {
  Nanoseconds time = 0;
  int64_t bytes = 0;  ///< Negative for a free.
  int64_t address = kAbsent;
  int64_t allocated = kAbsent;  ///< The device's total after this record.
  int64_t reserved = kAbsent;
  TrackIndex track = 0;
  bool out_of_memory : 1 = false;  ///< A request for `bytes` that failed.
  uint32_t stack : 31 = 0;         ///< An index into Trace::frames.
};

/// A node in the tree of a capture's call stacks. Node 0 is the empty stack, and parents come before their children.
struct StackFrame {
  uint32_t parent = 0;
  StringId text{};
  Role role = Role::kNone;
};

/// A piece of memory that the allocator got from the device, and cuts into blocks.
struct Segment {
  struct Part {
    int64_t bytes = 0;
    bool is_free = false;
  };
  int64_t address = 0;
  int64_t bytes = 0;
  std::vector<Part> parts;
};

/// The allocator's segments at the end of a snapshot.
struct SegmentSummary {
  std::vector<Segment> all;
  int64_t reserved_bytes = 0;
  int64_t free_bytes = 0;
  int64_t largest_free_gap = 0;
};

struct DeviceMemory {
  Device device;
  Column<MemoryRecord> records;       ///< In time order, file order on ties.
  int64_t stated_baseline = kAbsent;  ///< Bytes in use before the first record, where the file says so.
  std::optional<SegmentSummary> segments;
  std::map<Nanoseconds, int64_t> free_on_device;  ///< At the failed requests, where the file says so.
};

struct Instant {
  Nanoseconds time = 0;
  uint64_t offset = 0;
  TrackIndex track = 0;
  LabelIndex label = 0;
};

enum class FlowPhase : uint8_t { kStart, kStep, kEnd };

struct FlowPoint {
  Nanoseconds time = 0;
  int64_t id = 0;  ///< A hash of category and id.
  TrackIndex track = 0;
  FlowPhase phase = FlowPhase::kStart;
};

struct CounterSample {
  Nanoseconds time = 0;
  double value = 0;
};

struct Counter {
  StringId process_id{};
  StringId name{};
  Column<CounterSample> samples;  ///< In time order.
};

enum class Format : uint8_t { kChromeJson, kMemorySnapshot, kCapture };

/// Sizes that the recording program measured and stored.
struct ModelSizes {
  int64_t parameters = kAbsent;
  int64_t trained_parameters = kAbsent;  ///< Those that an optimizer holds, which leaves out frozen ones.
  int64_t optimizer_state = kAbsent;
};

/// What the file says about its own recording.
struct Origin {
  Format format = Format::kChromeJson;
  std::string producer;
  std::vector<std::string> gpu_names;
  std::optional<int64_t> rank;
  int64_t world_size = 0;  ///< The number of ranks; 0 if not known.
  ModelSizes model_sizes;
  std::optional<Nanoseconds> base_time;  ///< Add it to a time to get Unix time.
  bool memory_was_requested = false;
  uint64_t text_bytes = 0;
};

/// Everything that a reader found in one file. Analyses take it as const.
struct Trace {
  Origin origin;
  StringPool strings;
  Column<Label> labels;
  std::vector<Track> tracks;
  Column<Launch> launches;
  std::vector<DeviceMemory> memory;  ///< Custom devices, the CPU, then GPUs by number.
  Column<Instant> instants;          ///< In file order.
  Column<FlowPoint> flows;           ///< In file order.
  std::vector<Counter> counters;
  std::vector<StackFrame> frames{1};
  TimeRange range{0, 0};  ///< First to last event, without impossible times. Users count time from `range.from`.
  uint64_t memory_events = 0;
  bool has_unfinished_spans = false;
  Notices notices;
  /// Kept open, so that args can be read again. By the offset at which each starts: only merged ranks have several.
  std::map<uint64_t, std::shared_ptr<Input>> inputs;

  const Span& span(SpanRef ref) const { return tracks[ref.track].spans[ref.index]; }
  const Label& label(const Span& span) const { return labels[span.label]; }
  const Launch& launch(const Span& work) const { return launches[static_cast<size_t>(work.link)]; }
  /// When the host asked for this device work, or else when it started.
  Nanoseconds launch_time(const Span& work) const {
    return launch(work).call ? span(launch(work).call).start : work.start;
  }
  std::string_view name(const Span& span) const { return strings[label(span).name]; }
};

/// Calls `visit(ref, span, launch)` for each kernel, copy and fill that overlaps `range`, stream by stream.
template <typename Visit>
void for_each_device_work(const Trace& trace, TimeRange range, Visit visit) {
  for (TrackIndex track = 0; track < trace.tracks.size(); ++track) {
    if (trace.tracks[track].kind != TrackKind::kDevice) continue;
    for (uint32_t index = 0; const Span& span : trace.tracks[track].spans) {
      const SpanRef ref{track, index++};
      if (is_device_work(trace.label(span).kind) && range.overlaps(span.start, span.end))
        visit(ref, span, trace.launch(span));
    }
  }
}

}  // namespace peakscope
