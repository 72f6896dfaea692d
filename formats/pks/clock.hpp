#pragma once

#include <vector>

#include "formats/model/trace.hpp"
#include "formats/pks/layout.hpp"

namespace peakscope::pks {

/// Turns ticks into nanoseconds, along straight lines between anchors.
class Clock {
 public:
  /// Throws Error if the two give no rate.
  explicit Clock(const std::array<Anchor, 2>& first);

  /// Events this many ticks apart have different times.
  int64_t smallest_gap() const { return smallest_gap_; }
  void add(Anchor anchor) { anchors_.push_back(anchor); }
  /// Call it after the last `add`.
  void finish();

  /// Quick for ticks near the ones before.
  Nanoseconds time_of(int64_t ticks) {
    if (ticks < lines_[line_].from || ticks >= lines_[line_].until) [[unlikely]]
      find_line(ticks);
    const Line& line = lines_[line_];
    const double offset = static_cast<double>(ticks - line.ticks) * line.slope;
    return std::clamp<Nanoseconds>(line.time + static_cast<Nanoseconds>(std::clamp(offset, -1e18, 1e18)), 0,
                                   kLatestTime);
  }

 private:
  struct Line {
    int64_t from, until, ticks;
    Nanoseconds time;
    double slope;
  };

  void find_line(int64_t ticks);

  std::vector<Anchor> anchors_;
  int64_t smallest_gap_;
  std::vector<Line> lines_;
  size_t line_ = 0;
};

/// Keeps a clock's reading within what a Trace holds.
inline int64_t bounded(uint64_t reading) { return static_cast<int64_t>(std::min<uint64_t>(reading, kLatestTime)); }

}  // namespace peakscope::pks
