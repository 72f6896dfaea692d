#include "gui/model/document.hpp"

#include <tbb/parallel_invoke.h>

#include "formats/read_trace.hpp"

namespace peakscope::gui {

Document::Document(std::filesystem::path source, const ReadOptions& options, std::string steps)
    : path(std::move(source)), step_span(std::move(steps)), trace(read_trace(path, options)) {
  constexpr size_t kActivitySlices = 1000;
  tbb::parallel_invoke([&] { ownership = std::make_unique<Ownership>(trace); }, [&] { lanes = arrange_lanes(trace); },
                       [&] { activity = count_activity(trace, kActivitySlices); },
                       [&] { whole = select(trace, {.step_span = step_span}); });
}

Analysis::Analysis(const Document& document, TimeRange range, const std::stop_token& stop)
    : selection(document.whole.narrowed(range)) {
  tbb::parallel_invoke([&] { table = make_table(document.trace, range, {.stop = stop}); },
                       [&] { devices = analyse_memory(*document.ownership, selection); });
  findings = make_findings(*document.ownership, selection, devices, &table);
}

}  // namespace peakscope::gui
