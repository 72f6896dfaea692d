#include "analyzer/convert/convert.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analyzer/analysis/memory_curve.hpp"
#include "analyzer/convert/copy_events.hpp"
#include "formats/chrome/batch.hpp"
#include "formats/pks/reader.hpp"

namespace peakscope {
namespace {

/// An id as a number if it is one.
std::string id_text(std::string_view id) {
  const std::optional<int64_t> number = json::parse_integer(id);
  return number && std::to_string(*number) == id ? std::string(id) : json::quote(id);
}

std::string place_of(const Trace& trace, const Track& track) {
  return fmt::format(R"("pid":{},"tid":{})", id_text(trace.strings[track.process_id]),
                     id_text(trace.strings[track.thread_id]));
}

std::string device_args(Device device) {
  if (device.number == Device::kCustom) return R"("Device Name":)" + json::quote(device.custom_name);
  return fmt::format(R"("Device Type":{},"Device Id":{})", device.is_gpu() ? 1 : 0, device.number);
}

std::string naming(const Trace& trace, const Label& label) {
  return fmt::format(R"("cat":{},"name":{})", json::quote(trace.strings[label.category]),
                     json::quote(trace.strings[label.name]));
}

std::string args_of(const Trace& trace, const Span& span) {
  std::string stack(trace.strings[trace.label(span).call_stack]);
  std::ranges::replace(stack, '\n', ';');
  if (!stack.empty()) return fmt::format(R"(,"args":{{"Call stack":{}}})", json::quote(stack));
  const std::string args = trace.origin.format == Format::kCapture ? capture_args(trace, span) : "";
  return args.empty() ? "" : R"(,"args":)" + args;
}

void write_track(const Trace& trace, const Track& track, TimeRange range, EventArray& out) {
  const std::string place = place_of(trace, track);
  for (const auto& [kind, name] :
       {std::pair("process_name", track.process_name), std::pair("thread_name", track.thread_name)}) {
    if (name == StringId::kEmpty) continue;
    out.add(fmt::format(R"({{"ph":"M","name":"{}",{},"args":{{"name":{}}}}})", kind, place,
                        json::quote(trace.strings[name])));
  }
  for (const Span& span : track.spans) {
    if (!range.overlaps(span.start, span.end)) continue;
    const Nanoseconds start = range.clamp(span.start);
    const bool stays_open = span.unfinished && span.end <= range.to;
    out.add(fmt::format(R"({{"ph":"{}",{},{},"ts":{}{}{}}})", stays_open ? 'B' : 'X', naming(trace, trace.label(span)),
                        place, microseconds(start),
                        stays_open ? "" : R"(,"dur":)" + microseconds(range.clamp(span.end) - start),
                        args_of(trace, span)));
  }
}

void write_instants_and_counters(const Trace& trace, TimeRange range, EventArray& out) {
  for (const Instant& instant : trace.instants) {
    if (!range.contains(instant.time)) continue;
    out.add(fmt::format(R"({{"ph":"i","s":"t",{},{},"ts":{}}})", naming(trace, trace.labels[instant.label]),
                        place_of(trace, trace.tracks[instant.track]), microseconds(instant.time)));
  }
  for (const Counter& counter : trace.counters) {
    for (const CounterSample& sample : counter.samples) {
      if (!range.contains(sample.time) || !std::isfinite(sample.value)) continue;
      out.add(fmt::format(R"({{"ph":"C","name":{},"pid":{},"ts":{},"args":{{"value":{}}}}})",
                          json::quote(trace.strings[counter.name]), id_text(trace.strings[counter.process_id]),
                          microseconds(sample.time), sample.value));
    }
  }
}

void write_records(const Trace& trace, const DeviceMemory& memory, TimeRange range, EventArray& out) {
  for (const MemoryRecord& record : memory.records) {
    if (!range.contains(record.time)) continue;
    std::string args = fmt::format(R"({},"Bytes":{})", device_args(memory.device), record.bytes);
    for (const auto& [key, value] : {std::pair("Addr", record.address), std::pair("Total Allocated", record.allocated),
                                     std::pair("Total Reserved", record.reserved)}) {
      if (value != kAbsent) args += fmt::format(R"(,"{}":{})", key, value);
    }
    out.add(fmt::format(R"({{"ph":"i","s":"t","cat":"cpu_instant_event","name":"{}",{},"ts":{},"args":{{{}}}}})",
                        record.out_of_memory ? "[OutOfMemory]" : "[memory]",
                        place_of(trace, trace.tracks[record.track]), microseconds(record.time), args));
  }
}

void write_curve(const Trace& trace, const DeviceMemory& memory, TimeRange range, EventArray& out) {
  const MemoryCurve curve(trace, memory);
  const size_t first = curve.moment_before(range.from);
  if (range != TimeRange{}) {
    out.add(fmt::format(R"({{"ph":"M","name":{},"pid":0,"tid":0,"args":{{{},"Bytes":{}}}}})", chrome::kBaselineName,
                        device_args(memory.device), curve.level(first)));
  }
  if (memory.records.empty()) return;
  const std::string head = fmt::format(R"({{"ph":"C","cat":{},"name":{},{})", chrome::kDerivedCategory,
                                       json::quote("Memory " + memory.device.name()),
                                       place_of(trace, trace.tracks[memory.records[0].track]));
  for (size_t moment = first + 1, last = curve.moment_after(range.to); moment <= last; ++moment) {
    const int64_t reserved = curve.reserved(moment);
    out.add(fmt::format(R"({},"ts":{},"args":{{"allocated":{}{}}}}})", head,
                        microseconds(memory.records[moment - 1].time), curve.level(moment),
                        reserved == kAbsent ? "" : fmt::format(R"(,"reserved":{})", reserved)));
  }
}

}  // namespace

void convert_trace(const Trace& trace, TimeRange range, const ReadOptions& options, OutputFile& out) {
  out.write("{\"traceEvents\":[\n");
  EventArray events(out);
  chrome::Envelope envelope;
  if (trace.origin.format == Format::kChromeJson) {
    envelope = copy_events(trace, range, options, events);
  } else {
    for (const Track& track : trace.tracks) write_track(trace, track, range, events);
    write_instants_and_counters(trace, range, events);
    for (const DeviceMemory& memory : trace.memory) write_records(trace, memory, range, events);
  }
  for (const DeviceMemory& memory : trace.memory) write_curve(trace, memory, range, events);
  events.flush();
  std::string trailer = "\n]";
  for (const auto& [key, value] : envelope.fields) {
    trailer += fmt::format(",\n\"{}\":", key);
    json::append_minified(trailer, value);
  }
  out.write(trailer + "}\n");
}

}  // namespace peakscope
