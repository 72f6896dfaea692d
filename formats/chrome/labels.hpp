#pragma once

#include <absl/container/flat_hash_map.h>

#include "formats/chrome/batch.hpp"

namespace peakscope::chrome {

/// Makes one Label for each distinct source. A trace may have millions of names, so a name costs one lookup.
class LabelNumbering {
 public:
  explicit LabelNumbering(Trace& trace) : trace_(trace) {}

  /// Replaces `indices` with those of `sources`.
  void number(const std::vector<LabelSource>& sources, std::vector<LabelIndex>& indices);
  size_t bytes_used() const { return particulars_.bytes_used() + (trace_.labels.size() * sizeof(Label)); }

 private:
  struct Use {
    StringId particulars{};
    LabelIndex label = kNoIndex;
  };

  StringId particulars_of(const LabelSource& source);
  LabelIndex number(const LabelSource& source, StringId particulars);

  Trace& trace_;
  std::string key_;
  StringPool particulars_;
  Column<Use> first_uses_;  ///< By name.
  absl::flat_hash_map<std::pair<StringId, StringId>, LabelIndex> later_uses_;
};

}  // namespace peakscope::chrome
