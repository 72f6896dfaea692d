#pragma once

#include "analyzer/analysis/call_stacks.hpp"
#include "analyzer/analysis/table.hpp"

namespace peakscope {

/// What a row collects of its calls, to be summed up at the end.
struct CallTally {
  Durations durations;
  int64_t whole_calls_with_flops = 0;
};

/// Decides which row a span belongs to, and makes that row when it is first needed.
class TableRows {
 public:
  TableRows(const Trace& trace, GroupBy group_by)
      : trace_(trace), group_by_(group_by), by_label_(trace.labels.size(), kNoIndex) {}

  bool needs_stacks() const { return group_by_ == GroupBy::kModule || group_by_ == GroupBy::kStack; }
  CallStacks& stacks() { return stacks_; }

  RowIndex row_of(LabelIndex label) {
    if (by_label_[label] == kNoIndex) by_label_[label] = find(trace_.labels[label], "");
    return by_label_[label];
  }
  RowIndex row_of(LabelIndex label, StackId stack);
  RowIndex focus_row() { return find({.name = kFocusRow}); }
  /// The row of a record that no span covers.
  RowIndex row_of(const MemoryRecord& record);

  Row& operator[](RowIndex index) { return rows_[index]; }
  size_t size() const { return rows_.size(); }
  void count_call(RowIndex index, Nanoseconds duration) {
    ++rows_[index].calls;
    tallies_[index].durations.add(duration);
  }

  /// A call that the selection clips has all its FLOPs but only part of its time.
  void add_flops(RowIndex index, int64_t flops, bool is_whole_call);

  /// For a call inside another of its row, as autocast makes.
  void note_repeated_call(RowIndex index) { ++tallies_[index].whole_calls_with_flops; }

  std::vector<Row> finish() &&;

 private:
  RowIndex find(const Label& label, const std::string& context);
  RowIndex find(Row row);

  const Trace& trace_;
  GroupBy group_by_;
  CallStacks stacks_;
  StringPool contexts_;
  std::vector<Row> rows_;
  std::vector<CallTally> tallies_;
  std::vector<RowIndex> by_label_;
  absl::flat_hash_map<std::pair<LabelIndex, StackId>, RowIndex> by_stack_;
  absl::flat_hash_map<std::tuple<std::string_view, std::string_view, StringId, bool>, RowIndex> by_key_;
};

}  // namespace peakscope
