#pragma once

#include "analyzer/analysis/selection.hpp"
#include "analyzer/present/grid.hpp"

namespace peakscope {

/// What is in a trace, and what is wrong with it.
class InfoView {
 public:
  InfoView(const Trace& trace, const Selection& selection);

  /// One row.
  const Grid& facts() const { return facts_; }
  std::string text(size_t width) const;
  void write_json(JsonWriter& json) const;

 private:
  Grid facts_;
  Grid devices_;
  Grid steps_;
  Grid threads_;
  Grid notices_;
};

}  // namespace peakscope
