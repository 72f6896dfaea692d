#include "analyzer/analysis/leaks.hpp"

#include <numeric>

#include "formats/model/arithmetic.hpp"

namespace peakscope {
namespace {

constexpr int64_t kFewestSteps = 3;
constexpr int64_t kSlices = 10;
/// One forward pass also adds blocks for a while. Without steps, only growth throughout is evidence.
constexpr int64_t kFewestSlices = 8;

/// The moments at which the periods end.
std::vector<size_t> period_ends(const Trace& trace, const MemoryCurve& curve, const Selection& selection) {
  std::vector<size_t> ends;
  for (const Step& step : selection.steps) {
    if (step.range.to <= selection.range.to) ends.push_back(curve.moment_after(step.range.to));
  }
  const TimeRange range = selection.visible(trace);
  for (int64_t left = kSlices - 1; selection.steps.empty() && left >= 0; --left) {
    ends.push_back(curve.moment_after(range.to - ((range.to - range.from) / kSlices * left)));
  }
  std::ranges::sort(ends);
  return ends;
}

int64_t median_growth(const MemoryCurve& curve, const std::vector<size_t>& ends) {
  std::vector<int64_t> growths;
  for (size_t next = 1; next < ends.size(); ++next) {
    growths.push_back(curve.level(ends[next]) - curve.level(ends[next - 1]));
  }
  std::ranges::sort(growths);
  return std::midpoint(growths[(growths.size() - 1) / 2], growths[growths.size() / 2]);
}

/// The history of one place's blocks, in periods.
struct Tally {
  Pile pile;
  int64_t first_period = 0;
  int64_t last_period = -1;
  int64_t longest_freed_life = -1;

  void add_survivor(int64_t bytes, int64_t period) {
    if (pile.blocks++ == 0) first_period = period;
    accumulate(pile.bytes, bytes);
    pile.periods += std::exchange(last_period, period) == period ? 0 : 1;
  }
  /// A queue of bounded length holds blocks from several steps too, but frees them at a steady age.
  bool outlives_recycling(int64_t final_period) const { return final_period - first_period > longest_freed_life; }
};

/// Numbers the sites that differ only in what a user does not care about here, such as shapes, alike.
std::vector<uint32_t> number_places(const Ownership& ownership, std::vector<Tally>& tallies) {
  absl::flat_hash_map<std::tuple<std::string_view, StackId, StackId>, uint32_t> numbers;
  std::vector<uint32_t> places;
  for (const Site& site : ownership.sites) {
    const CallStacks::Node& stack = ownership.stacks[site.stack];
    const auto [entry, is_new] = numbers.try_emplace({ownership.owner_name(site), stack.module, stack.user_frame},
                                                     static_cast<uint32_t>(tallies.size()));
    if (is_new) tallies.push_back({.pile = {.site = site}});
    places.push_back(entry->second);
  }
  return places;
}

std::vector<Tally> tally_blocks(const Ownership& ownership, const DeviceOwnership& device, size_t first_moment,
                                const std::vector<size_t>& ends) {
  std::vector<Tally> tallies;
  const std::vector<uint32_t> places = number_places(ownership, tallies);
  auto period_end = ends.begin();
  for (const Block& block : device.curve.blocks()) {
    if (block.allocation < first_moment) continue;
    if (block.allocation >= ends.back()) break;
    while (*period_end <= block.allocation) ++period_end;
    Tally& tally = tallies[places[device.sites[block.allocation]]];
    if (block.is_alive_at(ends.back())) {
      tally.add_survivor(block.bytes, period_end - ends.begin());
    } else if (block.free >= *period_end) {
      const int64_t life = std::upper_bound(period_end, ends.end(), block.free) - period_end;
      tally.longest_freed_life = std::max(tally.longest_freed_life, life);
    }
  }
  return tallies;
}

}  // namespace

Leaks find_leaks(const Ownership& ownership, const DeviceOwnership& device, const Selection& selection) {
  const MemoryCurve& curve = device.curve;
  std::vector<size_t> ends = period_ends(ownership.trace, curve, selection);
  Leaks leaks{.by_slices = selection.steps.empty(), .periods = std::ssize(ends)};
  if (ends.empty()) return leaks;
  if (!leaks.by_slices && leaks.periods >= kFewestSteps) leaks.bytes_per_step = median_growth(curve, ends);
  // The last step is often the one in which the loop ends and lets go of all that it kept.
  if (!leaks.by_slices && leaks.periods > kFewestSteps && curve.level(ends.back()) < curve.level(ends[ends.size() - 2]))
    ends.pop_back();

  const Nanoseconds start = leaks.by_slices ? selection.range.from : selection.steps.front().range.from;
  for (const Tally& tally : tally_blocks(ownership, device, curve.moment_before(start), ends)) {
    const Pile& pile = tally.pile;
    if (pile.periods >= (leaks.by_slices ? kFewestSlices : kFewestSteps) &&
        tally.outlives_recycling(std::ssize(ends) - 1)) {
      leaks.piles.push_back(pile);
    }
    if (pile.blocks > 0 && !leaks.by_slices && !ownership.has_backward_pass) {
      leaks.retained.push_back({std::string(ownership.owner_name(pile.site)), pile.bytes, pile.blocks});
    }
  }
  std::ranges::stable_sort(leaks.piles, std::greater(), &Pile::bytes);
  leaks.retained = merge_shares(std::move(leaks.retained));
  return leaks;
}

}  // namespace peakscope
