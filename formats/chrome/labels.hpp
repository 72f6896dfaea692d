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

  LabelIndex number(const LabelSource& source);

  Trace& trace_;
  std::string key_;
  StringPool particulars_;  ///< All of a source but its name.
  Column<Use> first_uses_;  ///< By name.
  absl::flat_hash_map<std::pair<StringId, StringId>, LabelIndex> later_uses_;
};

}  // namespace peakscope::chrome
