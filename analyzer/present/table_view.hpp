#pragma once

#include <span>

#include "analyzer/analysis/table.hpp"
#include "analyzer/present/grid.hpp"

namespace peakscope {

/// One numeric column of the operator table.
struct Measure {
  Field field;
  std::string_view pytorch_key;
  int64_t (*of)(const Row&);
};

std::span<const Measure> measures();

/// Takes our keys and PyTorch's. Throws Error.
const Measure& find_measure(std::string_view key);
/// Self memory, on the GPU if the trace has such records; without records, self time.
const Measure& default_measure(const Trace& trace);

/// Largest first.
void sort_rows(Table& table, const Measure& measure);

Grid table_grid(std::span<const Row> rows, GroupBy group_by, const Measure& sorted_by);

/// What a reader of the table must know, such as device time that no operator is charged for.
std::vector<std::string> table_notices(const Table& table);

}  // namespace peakscope
