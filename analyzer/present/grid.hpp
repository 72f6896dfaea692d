#pragma once

#include <string>
#include <variant>
#include <vector>

#include "analyzer/present/json_writer.hpp"
#include "formats/model/trace.hpp"

namespace peakscope {

enum class Unit : uint8_t { kText, kJsonText, kCount, kBytes, kTime, kFlops, kId, kByteRate, kByteChange, kTimeChange };

// The columns that text takes on a wide terminal.
constexpr size_t kWidestProse = 110;
constexpr size_t kWidestTiles = 160;

struct Field {
  std::string_view key;    ///< In JSON and CSV. Empty for a field that only people need.
  std::string_view title;  ///< For people. Empty for a field that only programs need.
  Unit unit = Unit::kText;
  int importance = 0;  ///< A narrow terminal drops the lowest first.

  bool is_text() const { return unit <= Unit::kJsonText; }
};

/// A number may be kAbsent.
using Cell = std::variant<int64_t, std::string>;

/// A table as every front end draws it.
struct Grid {
  std::vector<Field> fields;
  std::vector<std::vector<Cell>> rows;
};

std::string format_cell(const Cell& cell, Unit unit);

/// The fields that have a title and, in some row, a value.
std::vector<size_t> visible_fields(const Grid& grid);

/// Drops fields and shortens text until no line is wider than `width`.
std::string to_text(const Grid& grid, size_t width);
/// Sets grids side by side where they fit, with an empty line before each row of them.
std::string to_tiles(const std::vector<Grid>& grids, size_t width);
std::string to_csv(const Grid& grid, char separator = ',');
/// Writes one row as members of the object that is open.
void write_members(JsonWriter& json, const std::vector<Field>& fields, const std::vector<Cell>& row);
/// Writes an array of objects.
void write_json(JsonWriter& json, const Grid& grid);

/// Breaks a paragraph at spaces. Lines after the first are indented by `indent`.
std::string wrap(std::string_view paragraph, size_t width, size_t indent = 0);

}  // namespace peakscope
