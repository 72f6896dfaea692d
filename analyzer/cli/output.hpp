#pragma once

#include "analyzer/cli/commands.hpp"
#include "analyzer/cli/terminal.hpp"
#include "analyzer/present/answer.hpp"

namespace peakscope::cli {

template <typename WriteMembers>
void print_json(WriteMembers write_members) {
  JsonWriter json;
  json.object([&] { write_members(json); });
  print(json.str());
  print("\n");
}

void print_grid(const Grid& grid, OutputFormat format, std::string_view json_key);

/// People get the first rows of long sections unless they ask for more, and programs get all.
void print_answer(Answer answer, const Arguments& arguments);

size_t answer_rows(const Arguments& arguments);
size_t row_limit(const Arguments& arguments, size_t usual);

}  // namespace peakscope::cli
