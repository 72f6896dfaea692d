#include "analyzer/present/answer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analyzer/text/names.hpp"
#include "analyzer/text/units.hpp"
#include "formats/model/error.hpp"

namespace peakscope {
namespace {

/// An empty comment parts an `@` from the name that a forge would notify, and a `#` from the number it would link.
std::string markdown_text(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    if (std::string_view("\\`*_[]<>|&~$").find(c) != std::string_view::npos || (c == '/' && out.ends_with(':')) ||
        (c == '.' && out.ends_with("www"))) {
      out += '\\';
    }
    out += c;
    if (c == '@' || c == '#') out += "<!---->";
  }
  return out;
}

std::string markdown_table(const Grid& grid) {
  constexpr size_t kWidestCell = 80;
  const std::vector<size_t> fields = visible_fields(grid);
  std::string out;
  const auto add_line = [&](const auto& text_of) {
    for (const size_t index : fields) out += fmt::format("| {} ", text_of(index));
    out += "|\n";
  };
  add_line([&](size_t index) { return grid.fields[index].title; });
  add_line([&](size_t index) { return grid.fields[index].is_text() ? "---" : "--:"; });
  for (const std::vector<Cell>& row : grid.rows) {
    add_line([&](size_t index) {
      return markdown_text(shorten(format_cell(row[index], grid.fields[index].unit), kWidestCell));
    });
  }
  return out;
}

}  // namespace

void Answer::add_fact(Field field, Cell value) {
  facts.fields.push_back(field);
  facts.rows[0].push_back(std::move(value));
}

const Section& Answer::section(std::string_view key) const {
  std::vector<std::string_view> keys;
  for (const Section& each : sections) {
    if (each.key.empty()) continue;
    if (each.key == key || key.empty()) return each;
    keys.push_back(each.key);
  }
  throw Error(fmt::format("there is no section \"{}\"; use one of {}", key, fmt::join(keys, ", ")));
}

std::vector<const Section*> Answer::shown() const {
  std::vector<const Section*> shown;
  for (const Section& each : sections) {
    if (!each.title.empty() && !each.grid.rows.empty()) shown.push_back(&each);
  }
  return shown;
}

void Answer::limit_rows(size_t count) {
  for (auto& [key, title, grid, is_long, all_rows] : sections) {
    const auto rows = static_cast<int64_t>(std::max(all_rows, grid.rows.size()));
    if (!is_long || std::cmp_less_equal(rows, count)) continue;
    if (!title.empty()) title += fmt::format(" ({} of {})", count, format_count(rows));
    grid.rows.resize(count);
  }
}

std::string to_text(const Answer& answer, size_t width) {
  const size_t prose = std::min(width, kWidestProse);
  std::string out;
  const auto begin_part = [&] { out += out.empty() ? "" : "\n"; };
  for (const std::string& finding : answer.findings) out += wrap("* " + finding, prose, 2);
  for (const Section* section : answer.shown()) {
    begin_part();
    out += wrap(section->title, prose) + to_text(section->grid, std::min(width, kWidestTiles));
  }
  if (!answer.remarks.empty()) begin_part();
  for (const std::string& remark : answer.remarks) out += wrap(remark, prose);
  return out;
}

std::string to_markdown(const Answer& answer) {
  std::string out;
  for (const std::string& finding : answer.findings) out += "- " + markdown_text(finding) + '\n';
  for (const Section* section : answer.shown())
    out += fmt::format("\n### {}\n\n{}", markdown_text(section->title), markdown_table(section->grid));
  for (const std::string& remark : answer.remarks) out += '\n' + markdown_text(remark) + '\n';
  return out;
}

void write_members(JsonWriter& json, const Answer& answer) {
  const auto write_text = [&](const std::string& text) { json.text(text); };
  json.key("findings").array(answer.findings, write_text);
  write_members(json, answer.facts.fields, answer.facts.rows[0]);
  for (const Section& section : answer.sections) {
    if (!section.key.empty()) write_json(json.key(section.key), section.grid);
  }
  json.key("remarks").array(answer.remarks, write_text);
}

}  // namespace peakscope
