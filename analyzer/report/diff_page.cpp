#include "analyzer/report/diff_page.hpp"

#include "analyzer/report/charts.hpp"
#include "analyzer/report/html.hpp"

namespace peakscope {

std::string make_diff_page(const Diff& diff, Answer answer) {
  constexpr size_t kMostCharts = 8;
  constexpr std::string_view kTitle = "Before and after";
  std::vector<Chart> charts;
  std::string figures;
  for (const DeviceChange& device : std::span(diff.devices).first(std::min(diff.devices.size(), kMostCharts))) {
    figures +=
        html::element("h3", "Memory on " + device.name()) + html::figure("overlay", charts, overlay_chart(device));
  }
  answer.limit_rows(kDiffPageRows);
  return html::page(kTitle, html::element("h1", kTitle) + html::answer(answer, figures), charts);
}

}  // namespace peakscope
