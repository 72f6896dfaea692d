#include "analyzer/present/grid.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "analyzer/text/names.hpp"
#include "analyzer/text/units.hpp"

namespace peakscope {
namespace {

constexpr size_t kGap = 2;

bool is_blank(const Cell& cell, Unit unit) {
  const auto* number = std::get_if<int64_t>(&cell);
  return number != nullptr ? (*number == 0 && unit != Unit::kId) || *number == kAbsent
                           : std::get<std::string>(cell).empty();
}

struct TextColumn {
  size_t field = 0;
  bool is_text = false;
  int importance = 0;
  size_t width = 0;
};

size_t line_width(const std::vector<TextColumn>& columns, size_t widest_text) {
  size_t width = 0;
  for (const TextColumn& column : columns) {
    width += (column.is_text ? std::min(column.width, widest_text) : column.width) + kGap;
  }
  return width - kGap;
}

std::vector<TextColumn> lay_out(const Grid& grid, size_t width) {
  const size_t readable_text = std::min<size_t>(44, width * 2 / 5);
  constexpr size_t kNarrowestText = 8;
  std::vector<TextColumn> columns;
  for (const size_t index : visible_fields(grid)) {
    const Field& field = grid.fields[index];
    TextColumn column{index, field.is_text(), field.importance, field.title.size()};
    for (const std::vector<Cell>& row : grid.rows) {
      column.width = std::max(column.width, display_width(printable(format_cell(row[index], field.unit))));
    }
    columns.push_back(column);
  }
  while (columns.size() > 2 && line_width(columns, readable_text) > width) {
    columns.erase(std::ranges::min_element(columns.rbegin(), columns.rend() - 1, {}, &TextColumn::importance).base() -
                  1);
  }
  size_t widest_text = width;
  while (!columns.empty() && widest_text > kNarrowestText && line_width(columns, widest_text) > width) --widest_text;
  for (TextColumn& column : columns) {
    if (column.is_text) column.width = std::min(column.width, std::max(widest_text, kNarrowestText));
  }
  return columns;
}

template <typename TextOf>
void append_line(std::string& out, const std::vector<TextColumn>& columns, TextOf text_of) {
  for (const TextColumn& column : columns) {
    const std::string text = shorten(text_of(column), column.width);
    out += column.is_text ? fmt::format("{:<{}}", text, column.width) : fmt::format("{:>{}}", text, column.width);
    out.append(kGap, ' ');
  }
  out.erase(out.find_last_not_of(' ') + 1);
  out += '\n';
}

std::string csv_cell(const Cell& cell) {
  if (const auto* number = std::get_if<int64_t>(&cell)) return *number == kAbsent ? "" : std::to_string(*number);
  std::string text = printable(std::get<std::string>(cell));
  // A spreadsheet runs a cell that starts like a formula.
  const size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string::npos)
    text.insert(0, "'");
  if (text.find_first_of("\",;") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace

std::string format_cell(const Cell& cell, Unit unit) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  const int64_t number = std::get<int64_t>(cell);
  if (number == kAbsent || (number == 0 && unit != Unit::kId)) return "-";
  switch (unit) {
    case Unit::kBytes: return format_bytes(number);
    case Unit::kTime: return format_time(number);
    case Unit::kFlops: return format_flops(number);
    case Unit::kByteRate: return format_bytes(number) + "/s";
    case Unit::kByteChange: return (number > 0 ? "+" : "") + format_bytes(number);
    case Unit::kTimeChange: return (number > 0 ? "+" : "") + format_time(number);
    case Unit::kId: return std::to_string(number);
    default: return format_count(number);
  }
}

std::vector<size_t> visible_fields(const Grid& grid) {
  std::vector<size_t> visible;
  for (size_t index = 0; index < grid.fields.size(); ++index) {
    const auto has_value = [&](const std::vector<Cell>& row) {
      return index == 0 || !is_blank(row[index], grid.fields[index].unit);
    };
    if (!grid.fields[index].title.empty() && std::ranges::any_of(grid.rows, has_value)) visible.push_back(index);
  }
  return visible;
}

std::string to_text(const Grid& grid, size_t width) {
  const std::vector<TextColumn> columns = lay_out(grid, width);
  if (columns.empty()) return "";
  std::string out;
  append_line(out, columns, [&](const TextColumn& column) { return grid.fields[column.field].title; });
  for (const std::vector<Cell>& row : grid.rows) {
    append_line(out, columns, [&](const TextColumn& column) {
      return format_cell(row[column.field], grid.fields[column.field].unit);
    });
  }
  return out;
}

std::string to_tiles(const std::vector<Grid>& grids, size_t width) {
  constexpr size_t kTileGap = 5;
  std::string out;
  std::vector<std::string> lines;
  size_t used = 0;
  const auto flush = [&] {
    if (!lines.empty()) out += fmt::format("\n{}\n", fmt::join(lines, "\n"));
    lines.clear();
    used = 0;
  };
  for (const Grid& grid : grids) {
    const size_t needed = line_width(lay_out(grid, width), width);
    if (used + needed > width) flush();
    std::istringstream text(to_text(grid, width));
    size_t row = 0;
    for (std::string line; std::getline(text, line); ++row) {
      if (row == lines.size()) lines.emplace_back();
      lines[row] = fmt::format("{:<{}}{}", lines[row], used, line);
    }
    used += needed + kTileGap;
  }
  flush();
  return out;
}

std::string to_csv(const Grid& grid, char separator) {
  std::string out;
  const auto append_row = [&](const auto& cell_of) {
    for (size_t index = 0; index < grid.fields.size(); ++index) {
      if (!grid.fields[index].key.empty()) (out += csv_cell(cell_of(index))) += separator;
    }
    out.back() = '\n';
  };
  append_row([&](size_t index) { return Cell(std::string(grid.fields[index].key)); });
  for (const std::vector<Cell>& row : grid.rows) append_row([&](size_t index) -> const Cell& { return row[index]; });
  return out;
}

void write_members(JsonWriter& json, const std::vector<Field>& fields, const std::vector<Cell>& row) {
  for (size_t index = 0; index < fields.size(); ++index) {
    if (fields[index].key.empty()) continue;
    json.key(fields[index].key);
    if (const auto* text = std::get_if<std::string>(&row[index])) {
      fields[index].unit == Unit::kJsonText ? json.raw(text->empty() ? "null" : *text) : json.text(*text);
    } else {
      json.number(std::get<int64_t>(row[index]));
    }
  }
}

void write_json(JsonWriter& json, const Grid& grid) {
  json.objects(grid.rows, [&](const std::vector<Cell>& row) { write_members(json, grid.fields, row); });
}

std::string wrap(std::string_view paragraph, size_t width, size_t indent) {
  const std::string text = printable(paragraph);
  std::string out;
  size_t used = 0;
  for (size_t at = 0; at < text.size();) {
    const std::string_view word = std::string_view(text).substr(at, text.find(' ', at) - at);
    const bool breaks = used + 1 + display_width(word) > width;
    if (at > 0) {
      out += breaks ? '\n' + std::string(indent, ' ') : " ";
      used = breaks ? indent : used + 1;
    }
    out += word;
    used += display_width(word);
    at += word.size() + 1;
  }
  return out + '\n';
}

}  // namespace peakscope
