#include "analyzer/analysis/table_rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tbb/parallel_for.h>

#include "formats/model/arithmetic.hpp"
#include "formats/model/roles.hpp"

namespace peakscope {

RowIndex TableRows::row_of(LabelIndex label, StackId stack) {
  if (group_by_ == GroupBy::kModule) stack = stacks_[stack].module;
  const auto [entry, is_new] = by_stack_.try_emplace({label, stack});
  if (is_new) {
    entry->second = find(trace_.labels[label], group_by_ == GroupBy::kModule
                                                   ? stacks_.module_path(stack)
                                                   : fmt::to_string(fmt::join(stacks_.telling_frames(stack), " > ")));
  }
  return entry->second;
}

RowIndex TableRows::row_of(const MemoryRecord& record) {
  return find({.name = record.out_of_memory ? "[OutOfMemory]" : "[memory]"});
}

RowIndex TableRows::find(const Label& label, const std::string& context) {
  return find({.name = row_name(trace_, label),
               .input_shapes = trace_.strings[label.input_shapes],
               .context = context,
               .is_device = is_device_work(label.kind)});
}

RowIndex TableRows::find(Row row) {
  if (row.input_shapes.empty()) row.input_shapes = "[]";
  if (group_by_ != GroupBy::kShape) row.input_shapes = {};
  const auto [entry, is_new] = by_key_.try_emplace(
      {row.name, row.input_shapes, contexts_.intern(row.context), row.is_device}, static_cast<RowIndex>(rows_.size()));
  if (is_new) {
    rows_.push_back(std::move(row));
    tallies_.emplace_back();
  }
  return entry->second;
}

void TableRows::add_flops(RowIndex index, int64_t flops, bool is_whole_call) {
  accumulate(rows_[index].flops = std::max<int64_t>(rows_[index].flops, 0), flops);
  tallies_[index].whole_calls_with_flops += is_whole_call ? 1 : 0;
}

std::vector<Row> TableRows::finish() && {
  // Beside a GPU, an operator's time on the CPU is mostly that of its launches, and says nothing of a rate.
  const bool uses_gpu = !trace_.launches.empty() || (!trace_.memory.empty() && trace_.memory.back().device.is_gpu());
  tbb::parallel_for(size_t{0}, rows_.size(), [&](size_t index) {
    Row& row = rows_[index];
    row.durations = tallies_[index].durations.quantiles();
    if (row.flops != kAbsent && tallies_[index].whole_calls_with_flops == row.calls)
      row.flops_per_second = per_second(row.flops, uses_gpu ? row.device.time : row.cpu.time);
  });
  return std::move(rows_);
}

}  // namespace peakscope
