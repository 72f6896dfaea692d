#include "analyzer/runs/placement.hpp"

#include <fmt/format.h>

namespace peakscope {

TimeRange Placement::own_range(TimeRange shared) const {
  const auto own = [&](Nanoseconds time) {
    return std::abs(time) == kLatestTime ? time : TimeRange{}.clamp(time - shift);
  };
  return {own(shared.from), own(shared.to)};
}

int64_t Placement::id(int64_t own) const {
  // Above CUPTI's 32-bit ids, and for two million ranks below 2^53, which JavaScript holds exactly.
  constexpr int kRankShift = 32;
  return own == 0 ? 0
                  : static_cast<int64_t>(static_cast<uint64_t>(own) +
                                         (static_cast<uint64_t>(rank.value_or(0)) << kRankShift));
}

std::string Placement::name(std::string_view own) const {
  if (!rank) return std::string(own);
  return fmt::format("rank {}{}{}", *rank, own.empty() ? "" : " ", own);
}

int32_t Placement::gpu(int32_t own) const {
  if (!rank) return own;
  // ROCm's kernels bear another number than its memory records.
  const auto place = std::ranges::find(gpus, own);
  return first_gpu + static_cast<int32_t>(place == gpus.end() ? 0 : place - gpus.begin());
}

Device Placement::device(Device own, StringPool& strings) const {
  return own.is_gpu() ? Device{gpu(own.number)} : Device{Device::kCustom, strings[strings.intern(name(own.name()))]};
}

std::vector<Placement> place_ranks(const RankComparison& comparison) {
  std::vector<Placement> placements;
  int32_t next_gpu = 0;
  for (size_t index = 0; index < comparison.ranks.size(); ++index) {
    const RankSummary& rank = comparison.ranks[index];
    next_gpu = std::max(next_gpu, static_cast<int32_t>(rank.rank));
    placements.push_back({comparison.standings[index].shift, rank.rank, rank.gpus, next_gpu});
    next_gpu += static_cast<int32_t>(rank.gpus.size());
  }
  return placements;
}

Selection select_shared(const RankComparison& comparison, const SelectionRequest& request) {
  TimeRange events{kLatestTime, -kLatestTime};
  std::vector<Step> steps;
  for (size_t index = 0; index < comparison.ranks.size(); ++index) {
    const Placement placement{comparison.standings[index].shift};
    const RankSummary& rank = comparison.ranks[index];
    events = {std::min(events.from, placement.time(rank.range.from)),
              std::max(events.to, placement.time(rank.range.to))};
    for (const auto& [number, range] : rank.steps)
      steps.push_back({number, {placement.time(range.from), placement.time(range.to)}});
  }
  return narrow({.steps = join_copies(std::move(steps))}, events, request);
}

}  // namespace peakscope
