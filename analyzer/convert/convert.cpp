#include "analyzer/convert/convert.hpp"

#include <fmt/format.h>

#include "analyzer/convert/copy_events.hpp"
#include "analyzer/convert/model_events.hpp"
#include "formats/json/text.hpp"
#include "formats/read_trace.hpp"

namespace peakscope {
namespace {

/// What a capture's header says, in the words of PyTorch's.
chrome::Envelope envelope_of(const Origin& origin) {
  chrome::Envelope envelope;
  if (origin.base_time) envelope.fields.push_back({"baseTimeNanoseconds", std::to_string(*origin.base_time)});
  if (origin.rank) envelope.fields.push_back({"distributedInfo", fmt::format(R"({{"rank":{}}})", *origin.rank)});
  return envelope;
}

}  // namespace

TraceWriter::TraceWriter(OutputFile& out, ReadOptions options) : out_(out), options_(std::move(options)) {
  out_.write("{\"traceEvents\":[\n");
}

void TraceWriter::add(const Trace& trace, TimeRange range, const Placement& placement) {
  range = placement.own_range(range);
  const Renumbering ids(trace, placement, next_process_);
  const ModelEvents model(trace, range, ids, events_);
  ids.write_names(trace, events_);
  const bool has_events = trace.origin.format == Format::kChromeJson;
  const chrome::Envelope envelope =
      has_events ? copy_events(trace, range, ids, options_, events_) : envelope_of(trace.origin);
  if (!has_events) model.write_all();
  model.write_curves();

  if (fields_) return;
  std::string& fields = fields_.emplace();
  for (const auto& [key, value] : envelope.fields) {
    if (ids.keeps_apart() && (key == "distributedInfo" || key == "peakscope")) continue;  // They are one rank's.
    fields += fmt::format(",\n\"{}\":", key);
    json::append_minified(fields, value);
  }
}

void TraceWriter::finish() {
  events_.flush();
  out_.write("\n]" + fields_.value_or("") + "}\n");
}

void convert_trace(const Trace& trace, TimeRange range, const ReadOptions& options, OutputFile& out) {
  TraceWriter writer(out, options);
  writer.add(trace, range);
  writer.finish();
}

RankFiles convert_ranks(const std::filesystem::path& folder, const Loader& load, const SelectionRequest& request,
                        const ReadOptions& options, OutputFile& out) {
  std::vector<RankSummary> ranks;
  RankFiles files = read_ranks({folder}, load, [&](Trace&& trace) {
    const Selection whole = select(trace, {.step_span = request.step_span});
    ranks.push_back(summarise_rank(trace, whole, whole, {}));
  });
  const RankComparison comparison = compare_ranks(std::move(ranks));
  const TimeRange range = select_shared(comparison, request).range;
  TraceWriter writer(out, options);
  for (const Placement& placement : place_ranks(comparison))
    writer.add(read_trace(files.paths.at(placement.rank.value_or(0)), options), range, placement);
  writer.finish();
  return files;
}

}  // namespace peakscope
