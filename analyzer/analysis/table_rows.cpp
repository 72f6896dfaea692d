#include "analyzer/analysis/table_rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tbb/parallel_for.h>

#include "formats/model/arithmetic.hpp"
#include "formats/model/roles.hpp"

namespace peakscope {

RowIndex TableRows::row_of(LabelIndex label, StackId stack) {
  if (table_.group_by == GroupBy::kModule) stack = stacks_[stack].module;
  const auto [entry, is_new] = by_stack_.try_emplace({label, stack});
  if (is_new) {
    entry->second = find(trace_.labels[label], table_.group_by == GroupBy::kModule
                                                   ? stacks_.module_path(stack)
                                                   : fmt::to_string(fmt::join(stacks_.telling_frames(stack), " > ")));
  }
  return entry->second;
}

RowIndex TableRows::row_of(const MemoryRecord& record) {
  return find({.name = record.out_of_memory ? "[OutOfMemory]" : "[memory]"});
}

RowIndex TableRows::find(const Label& label, const std::string& context) {
  const Row row{.name = row_name(trace_, label),
                .input_shapes = trace_.strings[label.input_shapes],
                .context = table_.contexts[table_.contexts.intern(context)],
                .is_device = is_device_work(label.kind)};
  // A span may bear the name of a row that is made without one.
  if (table_.group_by != GroupBy::kName || row.is_device || row.name == kEveryStep || row.name.starts_with('['))
    return find(row);
  RowIndex& index = by_name_[static_cast<size_t>(label.name)];
  if (index == kNoIndex) index = add({.name = row.name});
  return index;
}

RowIndex TableRows::find(Row row) {
  if (row.input_shapes.empty()) row.input_shapes = "[]";
  if (table_.group_by != GroupBy::kShape) row.input_shapes = {};
  const auto [entry, is_new] = by_key_.try_emplace({row.name, row.input_shapes, row.context.data(), row.is_device});
  if (is_new) entry->second = add(row);
  return entry->second;
}

RowIndex TableRows::add(const Row& row) {
  table_.rows.push_back(row);
  tally_by_row_.push_back(kNoIndex);
  return static_cast<RowIndex>(size() - 1);
}

void TableRows::add_flops(RowIndex index, int64_t flops, bool is_whole_call) {
  int64_t& sum = table_.rows[index].flops;
  accumulate(sum = std::max<int64_t>(sum, 0), flops);
  tally_of(index).whole_calls_with_flops += is_whole_call ? 1 : 0;
}

void TableRows::finish() {
  // Beside a GPU, an operator's time on the CPU is mostly that of its launches, and says nothing of a rate.
  const bool uses_gpu = !trace_.launches.empty() || (!trace_.memory.empty() && trace_.memory.back().device.is_gpu());
  tbb::parallel_for(size_t{0}, tallies_.size(), [&](size_t index) {
    Tally& tally = tallies_[index];
    Row& row = table_.rows[tally.row];
    tally.durations.add(row.durations.shortest);
    row.durations = tally.durations.quantiles();
    if (row.flops != kAbsent && tally.whole_calls_with_flops == row.calls)
      row.flops_per_second = per_second(row.flops, uses_gpu ? row.device.time : row.cpu.time);
  });
}

}  // namespace peakscope
