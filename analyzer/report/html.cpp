#include "analyzer/report/html.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "analyzer/text/names.hpp"
#include "report_assets.hpp"

namespace peakscope::html {
namespace {

std::string cell(const Cell& value, const Field& field, std::string_view link) {
  constexpr size_t kShownWidth = 90;
  constexpr size_t kTooltipWidth = 400;
  const std::string text = format_cell(value, field.unit);
  if (const auto* number = std::get_if<int64_t>(&value)) {
    return *number == 0 || *number == kAbsent ? fmt::format("<td>{}", text)
                                              : fmt::format("<td data-v={}>{}", *number, text);
  }
  const std::string shown = shorten(text, kShownWidth);
  const std::string tooltip = shown == text ? "" : fmt::format(R"( title="{}")", escape(shorten(text, kTooltipWidth)));
  const std::string content =
      link.empty() ? escape(shown) : fmt::format(R"(<a href="{}">{}</a>)", escape(link), escape(shown));
  return fmt::format("<td{}{}>{}", field.is_text() ? " class=t" : "", tooltip, content);
}

std::string licence() {
  return absl::StrReplaceAll(std::string(assets::kDygraphLicence), {{"&", "&amp;"}, {"<", "&lt;"}});
}

/// Inside a script element only `<` can end the data, and in JSON it occurs only in strings.
std::string script_data(std::string_view json) {
  std::string out;
  out.reserve(json.size());
  for (const char c : json) c == '<' ? out += "\\u003c" : out += c;
  return out;
}

}  // namespace

std::string escape(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    switch (c) {
      case '&': out += "&amp;"; break;
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case '"': out += "&quot;"; break;
      default: out += c;
    }
  }
  return out;
}

std::string element(std::string_view tag, std::string_view text, std::string_view css_class) {
  return fmt::format("<{0}{1}>{2}</{0}>\n", tag, css_class.empty() ? "" : fmt::format(" class={}", css_class),
                     escape(text));
}

std::string table(const Grid& grid, const std::vector<std::string>& links) {
  const std::vector<size_t> fields = visible_fields(grid);
  std::string out = "<div class=scroll><table><thead><tr>";
  for (const size_t index : fields)
    out += element("th", grid.fields[index].title, grid.fields[index].is_text() ? "t" : "");
  out += "<tbody>";
  for (size_t row = 0; row < grid.rows.size(); ++row) {
    out += "\n<tr>";
    for (const size_t index : fields) {
      out += cell(grid.rows[row][index], grid.fields[index], index == 0 && row < links.size() ? links[row] : "");
    }
  }
  return out + "</table></div>\n";
}

std::string answer(const Answer& answer, std::string_view figures) {
  std::string out = "<ol class=findings>";
  for (const std::string& finding : answer.findings) out += element("li", finding);
  (out += "</ol>\n") += figures;
  for (const Section* section : answer.shown()) out += element("h3", section->title) + table(section->grid);
  for (const std::string& remark : answer.remarks) out += element("p", remark, "muted");
  return out;
}

std::string figure(std::string_view kind, std::vector<Chart>& charts, Chart chart) {
  charts.push_back(std::move(chart));
  return fmt::format("<figure class={} data-chart={}></figure>\n", kind, charts.size() - 1);
}

std::string page(std::string_view title, std::string_view body, const std::vector<Chart>& charts) {
  const bool has_charts = !charts.empty();
  JsonWriter json;
  json.array(charts, [&](const Chart& chart) { json.raw(chart.json); });
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{} · Peakscope</title>
<style>{}{}</style></head>
<body><main>
<button id=theme type=button title="Switch between light and dark">◐ Theme</button>
{}<footer>Made by Peakscope {}.</footer></main>
<script type="application/json" id="charts">{}</script>
<template id=dygraphs-licence>{}</template>
<script>{}</script>
<script>{}{}{}{}</script>
</body></html>
)",
                     escape(title), has_charts ? assets::kDygraphCss : "", assets::kReportCss, body, PEAKSCOPE_VERSION,
                     script_data(json.str()), has_charts ? licence() : "", has_charts ? assets::kDygraphJs : "",
                     assets::kPageJs, assets::kTimelineJs, assets::kFlameJs, assets::kOverlayJs);
}

}  // namespace peakscope::html
