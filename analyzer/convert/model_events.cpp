#include "analyzer/convert/model_events.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analyzer/analysis/memory_curve.hpp"
#include "formats/chrome/batch.hpp"
#include "formats/pks/reader.hpp"

namespace peakscope {

std::string ModelEvents::place_of(const Track& track) const {
  return fmt::format(R"("pid":{},"tid":{})", ids_.process(trace_.strings[track.process_id]),
                     id_text(trace_.strings[track.thread_id]));
}

std::string ModelEvents::naming(const Label& label) const {
  return fmt::format(R"("cat":{},"name":{})", json::quote(trace_.strings[label.category]),
                     json::quote(trace_.strings[label.name]));
}

std::string ModelEvents::args_of(const Span& span) const {
  std::string stack(trace_.strings[trace_.label(span).call_stack]);
  std::ranges::replace(stack, '\n', ';');
  if (!stack.empty()) return fmt::format(R"(,"args":{{"Call stack":{}}})", json::quote(stack));
  const std::string args = trace_.origin.format == Format::kCapture ? capture_args(trace_, span) : "";
  if (args.empty() || !ids_.keeps_apart() || trace_.label(span).kind == SpanKind::kGeneric)
    return args.empty() ? "" : R"(,"args":)" + args;
  std::string members;
  json::for_each_member(args, [&](std::string_view key, std::string_view own) {
    std::string value = key == "correlation" ? ids_.id(own) : std::string(own);
    if (key == "device") value = std::to_string(ids_.placement().gpu(trace_.label(span).device.number));
    members += fmt::format(R"({}"{}":{})", members.empty() ? "" : ",", key, value);
  });
  return fmt::format(R"(,"args":{{{}}})", members);
}

void ModelEvents::write_track(const Track& track) const {
  const std::string place = place_of(track);
  for (const auto& [kind, name] :
       {std::pair("process_name", track.process_name), std::pair("thread_name", track.thread_name)}) {
    if (name == StringId::kEmpty || (ids_.keeps_apart() && kind == std::string_view("process_name"))) continue;
    out_.add(fmt::format(R"({{"ph":"M","name":"{}",{},"args":{{"name":{}}}}})", kind, place,
                         json::quote(trace_.strings[name])));
  }
  for (const Span& span : track.spans) {
    if (!range_.overlaps(span.start, span.end)) continue;
    const Nanoseconds start = range_.clamp(span.start);
    const bool stays_open = span.unfinished && span.end <= range_.to;
    out_.add(fmt::format(R"({{"ph":"{}",{},{},"ts":{}{}{}}})", stays_open ? 'B' : 'X', naming(trace_.label(span)),
                         place, time(start),
                         stays_open ? "" : R"(,"dur":)" + microseconds(range_.clamp(span.end) - start), args_of(span)));
  }
}

void ModelEvents::write_instants_and_counters() const {
  for (const Instant& instant : trace_.instants) {
    if (!range_.contains(instant.time)) continue;
    out_.add(fmt::format(R"({{"ph":"i","s":"t",{},{},"ts":{}}})", naming(trace_.labels[instant.label]),
                         place_of(trace_.tracks[instant.track]), time(instant.time)));
  }
  for (const Counter& counter : trace_.counters) {
    for (const CounterSample& sample : counter.samples) {
      if (!range_.contains(sample.time) || !std::isfinite(sample.value)) continue;
      out_.add(fmt::format(R"({{"ph":"C","name":{},"pid":{},"ts":{},"args":{{"value":{}}}}})",
                           json::quote(trace_.strings[counter.name]), ids_.process(trace_.strings[counter.process_id]),
                           time(sample.time), sample.value));
    }
  }
}

void ModelEvents::write_records(const DeviceMemory& memory) const {
  for (const MemoryRecord& record : memory.records) {
    if (!range_.contains(record.time)) continue;
    std::string args = fmt::format(R"({},"Bytes":{})", ids_.device_args(memory.device), record.bytes);
    for (const auto& [key, value] : {std::pair("Addr", record.address), std::pair("Total Allocated", record.allocated),
                                     std::pair("Total Reserved", record.reserved)}) {
      if (value != kAbsent) args += fmt::format(R"(,"{}":{})", key, value);
    }
    out_.add(fmt::format(R"({{"ph":"i","s":"t","cat":"cpu_instant_event","name":"{}",{},"ts":{},"args":{{{}}}}})",
                         record.out_of_memory ? "[OutOfMemory]" : "[memory]", place_of(trace_.tracks[record.track]),
                         time(record.time), args));
  }
}

void ModelEvents::write_curve(const DeviceMemory& memory) const {
  const MemoryCurve curve(trace_, memory);
  const size_t first = curve.moment_before(range_.from);
  if (range_ != TimeRange{}) {
    out_.add(fmt::format(R"({{"ph":"M","name":{},"pid":0,"tid":0,"args":{{{},"Bytes":{}}}}})", chrome::kBaselineName,
                         ids_.device_args(memory.device), curve.level(first)));
  }
  if (memory.records.empty()) return;
  const std::string head = fmt::format(R"({{"ph":"C","cat":{},"name":{},{})", chrome::kDerivedCategory,
                                       json::quote("Memory " + ids_.device_name(memory.device)),
                                       place_of(trace_.tracks[memory.records[0].track]));
  for (size_t moment = first + 1, last = curve.moment_after(range_.to); moment <= last; ++moment) {
    const int64_t reserved = curve.reserved(moment);
    out_.add(fmt::format(R"({},"ts":{},"args":{{"allocated":{}{}}}}})", head, time(memory.records[moment - 1].time),
                         curve.level(moment), reserved == kAbsent ? "" : fmt::format(R"(,"reserved":{})", reserved)));
  }
}

void ModelEvents::write_all() const {
  for (const Track& track : trace_.tracks) write_track(track);
  write_instants_and_counters();
  for (const DeviceMemory& memory : trace_.memory) write_records(memory);
}

void ModelEvents::write_curves() const {
  for (const DeviceMemory& memory : trace_.memory) write_curve(memory);
}

}  // namespace peakscope
