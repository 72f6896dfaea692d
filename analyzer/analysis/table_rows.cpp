#include "analyzer/analysis/table_rows.hpp"

#include <fmt/format.h>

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
  return find({.name = label.role == Role::kStep ? kEveryStep : trace_.strings[label.name],
               .input_shapes = trace_.strings[label.input_shapes],
               .context = context,
               .is_device = is_device_work(label.kind)});
}

RowIndex TableRows::find(Row row) {
  if (row.input_shapes.empty()) row.input_shapes = "[]";
  if (group_by_ != GroupBy::kShape) row.input_shapes = {};
  const auto [entry, is_new] = by_key_.try_emplace(
      {row.name, row.input_shapes, contexts_.intern(row.context), row.is_device}, static_cast<RowIndex>(rows_.size()));
  if (is_new) rows_.push_back(std::move(row));
  return entry->second;
}

}  // namespace peakscope
