#include "analyzer/runs/merge.hpp"

#include "formats/model/error.hpp"

namespace peakscope {
namespace {

/// Moves one trace to the end of another.
class Appender {
 public:
  Appender(Trace& merged, Trace& part, const Placement& placement)
      : merged_(merged), part_(part), placement_(placement) {
    for (size_t id = 0; id < part.strings.size(); ++id)
      strings_.push_back(merged.strings.intern(part.strings[static_cast<StringId>(id)]));
  }

  void append() {
    for (Track& track : part_.tracks) add_track(track);
    for (Label label : part_.labels) {
      for (StringId* id : {&label.name, &label.category, &label.input_shapes, &label.call_stack, &label.process_group})
        *id = string(*id);
      if (label.device.is_gpu()) label.device = placement_.device(label.device, merged_.strings);
      merged_.labels.push_back(label);
    }
    for (const auto& [correlation, external_id, bytes, call, launcher, args] : part_.launches)
      merged_.launches.push_back({correlation, external_id, bytes, span(call), span(launcher), string(args)});
    for (const auto& [parent, text, role] : std::span(part_.frames).subspan(1))
      merged_.frames.push_back({frame(parent), string(text), role});
    for (DeviceMemory& memory : part_.memory) add_memory(memory);
    add_points();
    add_facts();
  }

 private:
  StringId string(StringId own) const { return strings_[static_cast<size_t>(own)]; }
  StringId process(StringId own) { return merged_.strings.intern(placement_.name(part_.strings[own])); }
  SpanRef span(SpanRef own) const { return own ? SpanRef{own.track + first_track_, own.index} : own; }
  uint32_t frame(uint32_t own) const { return own == 0 ? 0 : own + frames_before_; }

  void add_track(Track& track) {
    const bool is_capture = part_.origin.format == Format::kCapture;
    for (Span& span : track.spans) {
      const SpanKind kind = part_.label(span).kind;
      if (is_device_work(kind)) span.link += first_launch_;
      if (is_capture && kind == SpanKind::kGeneric)
        span.link = static_cast<int64_t>(string(static_cast<StringId>(span.link)));
      const Nanoseconds length = span.end - span.start;
      span.start = placement_.time(span.start);
      span.end = span.start + length;
      span.offset += first_offset_;
      span.label += first_label_;
    }
    merged_.tracks.push_back({process(track.process_id), string(track.thread_id), string(track.process_name),
                              string(track.thread_name), track.kind, std::move(track.spans),
                              placement_.rank.value_or(0)});
  }

  void add_memory(DeviceMemory& memory) {
    for (MemoryRecord& record : memory.records) {
      record.time = placement_.time(record.time);
      record.track += first_track_;
      record.stack = frame(record.stack) & INT32_MAX;
    }
    memory.device = placement_.device(memory.device, merged_.strings);
    merged_.memory.push_back(std::move(memory));
  }

  void add_points() {
    for (const auto& [time, offset, track, label] : part_.instants)
      merged_.instants.push_back(
          {placement_.time(time), offset + first_offset_, track + first_track_, label + first_label_});
    for (const auto& [time, id, track, phase] : part_.flows)
      merged_.flows.push_back({placement_.time(time), placement_.id(id), track + first_track_, phase});
    for (Counter& counter : part_.counters) {
      for (CounterSample& sample : counter.samples) sample.time = placement_.time(sample.time);
      merged_.counters.push_back({process(counter.process_id), string(counter.name), std::move(counter.samples)});
    }
  }

  void add_facts() {
    merged_.range = {std::min(merged_.range.from, placement_.time(part_.range.from)),
                     std::max(merged_.range.to, placement_.time(part_.range.to))};
    merged_.memory_events += part_.memory_events;
    merged_.origin.text_bytes += part_.origin.text_bytes;
    merged_.notices.add(part_.notices);
    merged_.inputs.emplace(first_offset_, part_.inputs.at(0));
  }

  Trace& merged_;
  Trace& part_;
  const Placement& placement_;
  std::vector<StringId> strings_;
  TrackIndex first_track_ = static_cast<TrackIndex>(merged_.tracks.size());
  LabelIndex first_label_ = static_cast<LabelIndex>(merged_.labels.size());
  uint32_t frames_before_ = static_cast<uint32_t>(merged_.frames.size() - 1);
  int64_t first_launch_ = static_cast<int64_t>(merged_.launches.size());
  uint64_t first_offset_ = merged_.origin.text_bytes;
};

}  // namespace

Trace merge_traces(std::vector<Trace> parts, const std::vector<Placement>& placements) {
  const Origin& first = parts.front().origin;
  Trace merged{.origin = {.format = first.format, .producer = first.producer, .base_time = first.base_time},
               .range = {kLatestTime, -kLatestTime}};
  if (std::ranges::any_of(parts, [&](const Trace& part) { return part.origin.format != first.format; }))
    throw Error("the ranks' files differ in format; peakscope convert makes one trace of them");
  for (size_t index = 0; index < parts.size(); ++index) {
    Trace part = std::move(parts[index]);
    Appender(merged, part, placements[index]).append();
  }
  std::ranges::sort(merged.memory, {}, &DeviceMemory::device);
  return merged;
}

}  // namespace peakscope
