#pragma once

#include "analyzer/present/grid.hpp"

namespace peakscope {

struct Section {
  std::string_view key;  ///< In JSON. Empty for a section that only people need.
  std::string title;     ///< Empty for one that only programs need.
  Grid grid;
  bool is_long = false;  ///< Whether a limit on rows applies.
  size_t all_rows = 0;   ///< If the grid has only the first of them.
};

/// The answer to one question, as every front end shows it.
struct Answer {
  std::vector<std::string> findings;
  std::vector<Section> sections;     ///< The first is the main one.
  std::vector<std::string> remarks;  ///< What the figures leave out.
  Grid facts{.rows = {{}}};          ///< One row, of further members of the JSON.

  void add_fact(Field field, Cell value);
  /// Throws Error if there is none.
  const Section& section(std::string_view key) const;
  /// The sections that have a title and a row.
  std::vector<const Section*> shown() const;
  void limit_rows(size_t count);
};

std::string to_text(const Answer& answer, size_t width);
std::string to_markdown(const Answer& answer);
/// Writes members of the object that is open.
void write_members(JsonWriter& json, const Answer& answer);

}  // namespace peakscope
