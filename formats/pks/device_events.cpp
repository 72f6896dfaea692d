#include "formats/pks/device_events.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats/model/adaptive_sort.hpp"
#include "formats/model/roles.hpp"
#include "formats/pks/clock.hpp"

namespace peakscope::pks {
namespace {

// In the order of DeviceWork::Kind, with the categories that PyTorch's traces have for them.
constexpr auto kWorkKinds =
    std::to_array<std::pair<SpanKind, std::string_view>>({{SpanKind::kKernel, "kernel"},
                                                          {SpanKind::kCopy, "gpu_memcpy"},
                                                          {SpanKind::kFill, "gpu_memset"},
                                                          {SpanKind::kDeviceMarker, "cuda_sync"}});

}  // namespace

LabelIndex DeviceEvents::label_of(uint32_t name, SpanKind kind, int32_t device) {
  const auto [entry, is_new] = labels_.try_emplace({name, kind, device}, static_cast<LabelIndex>(trace_.labels.size()));
  if (is_new) trace_.labels.push_back({.kind = kind, .device = {device}});
  return entry->second;
}

StringId DeviceEvents::args_of(DeviceWork work) {
  work.start = work.end = work.correlation = 0;
  const auto [entry, is_new] = args_.try_emplace(std::string(reinterpret_cast<const char*>(&work), sizeof work));
  if (!is_new) return entry->second;
  std::string members = fmt::format(R"("device":{},"stream":{})", work.device, work.stream);
  if (work.kind == DeviceWork::Kind::kKernel) {
    members += fmt::format(R"(,"grid":[{}],"block":[{}],"registers per thread":{},"shared memory":{})",
                           fmt::join(work.grid, ","), fmt::join(work.block, ","), work.registers, work.shared_bytes);
  } else {
    members += fmt::format(R"(,"bytes":{})", work.bytes);
  }
  if (work.graph_node != 0) members += fmt::format(R"(,"graph node":{})", work.graph_node);
  return entry->second = trace_.strings.intern(members);
}

void DeviceEvents::add_work(const Record& record, uint64_t offset) {
  const auto work = record.as<DeviceWork>();
  const auto kind_index = static_cast<size_t>(work.kind);
  if (kind_index >= kWorkKinds.size() || work.device > kMostDevices)
    return trace_.notices.add(NoticeKind::kUnknownRecord, offset);
  const SpanKind kind = kWorkKinds[kind_index].first;
  const bool is_wait = kind == SpanKind::kDeviceMarker;
  const Device device{static_cast<int32_t>(work.device)};
  const TrackIndex index =
      track_of_((Word{is_wait ? 3U : 2U} << 62) | (Word{work.device} << 32) | (is_wait ? 0 : work.stream));
  Track& track = trace_.tracks[index];
  if (std::exchange(track.kind, TrackKind::kDevice) != TrackKind::kDevice) {
    track.process_id = track.process_name = trace_.strings.intern(device.name());
    track.thread_id = track.thread_name =
        trace_.strings.intern(is_wait ? "synchronisation" : fmt::format("stream {}", work.stream));
  }
  const auto launch = is_wait ? 0 : static_cast<int64_t>(trace_.launches.size());
  if (!is_wait)
    trace_.launches.push_back({.correlation = work.correlation, .bytes = bounded(work.bytes), .args = args_of(work)});
  track.spans.push_back(
      {bounded(work.start), bounded(work.end), offset, launch, label_of(record.id, kind, device.number)});
}

void DeviceEvents::add_call(const Record& record, uint64_t offset) {
  const auto call = record.as<ApiCall>();
  const TrackIndex track = track_of_(call.thread_id);
  const TimeRange range{bounded(call.start), bounded(std::max(call.start, call.end))};
  trace_.tracks[track].spans.push_back(
      {range.from, range.to, offset, call.correlation, label_of(record.id, SpanKind::kRuntimeCall, Device::kCpu)});
  calls_.emplace_back(call.correlation, Call{range, track});
}

void DeviceEvents::place(MemoryRecord& record, uint32_t correlation) {
  if (!std::exchange(are_calls_sorted_, true)) {
    adaptive_sort(calls_, [](const auto& left, const auto& right) { return left.first < right.first; });
  }
  const auto found = std::ranges::lower_bound(calls_, correlation, {}, &std::pair<uint32_t, Call>::first);
  if (found == calls_.end() || found->first != correlation) return;
  record.time = found->second.range.clamp(record.time);
  record.track = found->second.track;
}

void DeviceEvents::name_labels(const std::function<Label(uint32_t)>& named) {
  // In the labels' order, so that the strings' ids do not depend on a hash.
  std::vector<std::pair<LabelIndex, uint32_t>> names;
  names.reserve(labels_.size());
  for (const auto& [key, index] : labels_) names.emplace_back(index, std::get<0>(key));
  std::ranges::sort(names);
  for (const auto& [index, name] : names) {
    Label& label = trace_.labels[index];
    const auto* work = std::ranges::find(kWorkKinds, label.kind, &std::pair<SpanKind, std::string_view>::first);
    label.name = named(name).name;
    label.category = work != kWorkKinds.end() ? trace_.strings.intern(work->second) : named(name).category;
    if (label.kind == SpanKind::kKernel) label.role = kernel_role(trace_.strings[label.name]);
    if (label.kind == SpanKind::kRuntimeCall) label.role = runtime_call_role(trace_.strings[label.name]);
  }
}

}  // namespace peakscope::pks
