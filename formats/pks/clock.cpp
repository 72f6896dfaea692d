#include "formats/pks/clock.hpp"

#include "formats/model/error.hpp"

namespace peakscope::pks {
namespace {

double slope_between(Anchor first, Anchor second) {
  return static_cast<double>(second.nanoseconds - first.nanoseconds) / static_cast<double>(second.ticks - first.ticks);
}

}  // namespace

Clock::Clock(const std::array<Anchor, 2>& first) : anchors_(first.begin(), first.end()) {
  if (first[1].ticks <= first[0].ticks || first[1].nanoseconds <= first[0].nanoseconds) {
    throw Error("the capture's header is damaged: its clock does not run");
  }
  smallest_gap_ = static_cast<int64_t>(std::min(1.1 / slope_between(first[0], first[1]), 1000.0)) + 1;
}

void Clock::finish() {
  // Each anchor is some tens of nanoseconds off, so those close together would only add noise.
  constexpr uint64_t kSpacing = 100'000'000;
  std::ranges::sort(anchors_, {}, &Anchor::ticks);
  std::vector<Anchor> kept{anchors_.front()};
  for (const Anchor& anchor : anchors_) {
    if (anchor.ticks <= kept.back().ticks || anchor.nanoseconds <= kept.back().nanoseconds) continue;
    if (kept.size() > 1 && kept.back().nanoseconds - kept[kept.size() - 2].nanoseconds < kSpacing) kept.pop_back();
    kept.push_back(anchor);
  }
  if (kept.size() > 2 && kept.back().nanoseconds - kept[kept.size() - 2].nanoseconds < kSpacing)
    kept.erase(kept.end() - 2);
  if (kept.size() < 2) throw Error("the capture is damaged: its clocks disagree");
  for (size_t next = 1; next < kept.size(); ++next) {
    const Anchor start = kept[next - 1];
    lines_.push_back({next == 1 ? INT64_MIN : bounded(start.ticks),
                      next + 1 == kept.size() ? INT64_MAX : bounded(kept[next].ticks), bounded(start.ticks),
                      bounded(start.nanoseconds), slope_between(start, kept[next])});
  }
}

void Clock::find_line(int64_t ticks) {
  line_ = std::ranges::upper_bound(lines_, ticks, {}, &Line::until) - lines_.begin();
}

}  // namespace peakscope::pks
