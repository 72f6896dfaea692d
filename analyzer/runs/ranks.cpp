#include "analyzer/runs/ranks.hpp"

#include "analyzer/analysis/coverage.hpp"
#include "analyzer/analysis/statistics.hpp"
#include "formats/model/arithmetic.hpp"

namespace peakscope {
namespace {

struct Member {
  size_t rank = 0;  ///< An index.
  std::vector<Collective>* collectives = nullptr;
};
using Group = std::vector<Member>;

Nanoseconds bounded(Nanoseconds time) { return TimeRange{}.clamp(time); }
Nanoseconds shifted(Nanoseconds time, const RankStanding& standing) { return bounded(time + standing.shift); }

std::map<std::string_view, Group> find_groups(std::vector<RankSummary>& ranks) {
  std::map<std::string_view, Group> groups;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    for (auto& [name, collectives] : ranks[rank].collectives) groups[name].push_back({rank, &collectives});
  }
  return groups;
}

/// Order alone would mismatch the collectives of ranks that recorded different steps, or lost some. Then only the
/// steps count in which every member has as many. Returns whether any were dropped.
bool drop_unequal_steps(const Group& group, const std::vector<RankSummary>& ranks) {
  const auto outline = [&](const Member& member) {
    const std::vector<Step>& steps = ranks[member.rank].steps;
    return std::pair(member.collectives->size(), steps.empty() ? kAbsent : steps.front().number);
  };
  const auto [least, most] = std::ranges::minmax(group, {}, outline);
  const auto lacks_steps = [&](const Member& member) { return ranks[member.rank].steps.empty(); };
  if (outline(least) == outline(most) || std::ranges::any_of(group, lacks_steps)) return false;

  std::map<int64_t, size_t> agreed;
  for (const Member& member : group) {
    std::map<int64_t, size_t> counts;
    for (const Collective& each : *member.collectives) ++counts[each.step];
    if (&member == group.data()) agreed = counts;
    std::erase_if(agreed,
                  [&](const auto& entry) { return entry.first == kAbsent || counts[entry.first] != entry.second; });
  }
  // Ranks that merely number their steps differently still match by order.
  if (agreed.empty() && least.collectives->size() == most.collectives->size()) return false;
  for (const Member& member : group)
    std::erase_if(*member.collectives, [&](const Collective& each) { return !agreed.contains(each.step); });
  return true;
}

/// Aligns one rank with those that stand for its groups. False if it is in none of them.
bool align_rank(RankComparison& comparison, size_t rank, const std::map<std::string_view, Member>& references) {
  RankStanding& standing = comparison.standings[rank];
  std::vector<Nanoseconds> differences;
  Nanoseconds inherited_error = 0;
  for (const auto& [name, own] : comparison.ranks[rank].collectives) {
    const auto found = references.find(name);
    if (found == references.end()) continue;
    const std::vector<Collective>& theirs = *found->second.collectives;
    const RankStanding& reference = comparison.standings[found->second.rank];
    for (size_t index = 0; index < std::min(own.size(), theirs.size()); ++index)
      differences.push_back(
          bounded(shifted(own[index].range.to, standing) - shifted(theirs[index].range.to, reference)));
    inherited_error = std::max(inherited_error, reference.offset_error);
  }
  if (differences.empty()) return false;
  standing.clock_offset = median(differences);
  for (Nanoseconds& difference : differences) difference = bounded(std::abs(difference - standing.clock_offset));
  standing.offset_error = bounded(median(std::move(differences)) + inherited_error);
  standing.shift = bounded(standing.shift - standing.clock_offset);
  return true;
}

/// All ranks leave a collective together. Those that share no group with the first are reached through others.
void align_clocks(RankComparison& comparison) {
  const Nanoseconds first_base = bounded(comparison.ranks[0].base_time.value_or(0));
  for (size_t rank = 0; rank < comparison.ranks.size(); ++rank)
    comparison.standings[rank].shift = bounded(bounded(comparison.ranks[rank].base_time.value_or(0)) - first_base);
  comparison.standings[0].clock_offset = comparison.standings[0].offset_error = 0;

  std::map<std::string_view, Member> references;
  for (std::vector<size_t> fresh{0}; !fresh.empty();) {
    for (const size_t rank : std::exchange(fresh, {})) {
      for (auto& [name, collectives] : comparison.ranks[rank].collectives)
        references.try_emplace(name, Member{rank, &collectives});
    }
    for (size_t rank = 0; rank < comparison.ranks.size(); ++rank) {
      if (comparison.standings[rank].clock_offset == kAbsent && align_rank(comparison, rank, references))
        fresh.push_back(rank);
    }
  }
}

/// One rank's part in a collective, on its own clock.
struct Attendance {
  TimeRange range;
  Nanoseconds wait = 0;
  uint32_t last_rank = kNoIndex;  ///< An index. None on a tie.
  uint32_t waiters = 0;
};
using AttendancesByRank = std::vector<std::vector<Attendance>>;

/// `members` all have a collective at `index`.
void add_collective(std::span<const Member> members, size_t index, std::vector<RankStanding>& standings,
                    AttendancesByRank& attendances) {
  const auto start_of = [&](const Member& member) {
    return shifted((*member.collectives)[index].range.from, standings[member.rank]);
  };
  const Member last = std::ranges::max(members, {}, start_of);
  if (!(*last.collectives)[index].is_selected) return;
  const bool is_tie = std::ranges::count(members, start_of(last), start_of) > 1;
  if (!is_tie) ++standings[last.rank].started_last;
  for (const Member& member : members) {
    const TimeRange range = (*member.collectives)[index].range;
    ++standings[member.rank].collectives;
    attendances[member.rank].push_back({range, std::min(start_of(last) - start_of(member), range.to - range.from),
                                        is_tie ? kNoIndex : static_cast<uint32_t>(last.rank),
                                        static_cast<uint32_t>(members.size() - 1)});
  }
}

void add_group(Group group, RankComparison& comparison, AttendancesByRank& attendances) {
  const auto count_of = [](const Member& member) { return member.collectives->size(); };
  std::ranges::stable_sort(group, std::greater(), count_of);
  comparison.counts_differ |= count_of(group.front()) != count_of(group.back());
  for (size_t index = 0;; ++index) {
    while (!group.empty() && count_of(group.back()) <= index) group.pop_back();
    if (group.size() < 2) return;
    add_collective(group, index, comparison.standings, attendances);
  }
}

/// A rank may be in several collectives at once, and then each moment counts once.
void add_times(std::vector<Attendance> own, RankStanding& standing, std::vector<RankStanding>& standings) {
  std::ranges::stable_sort(own, {}, [](const Attendance& each) { return each.range.from; });
  Coverage waiting;
  Coverage attending;
  for (const auto& [range, whole_wait, last_rank, waiters] : own) {
    const Nanoseconds wait = waiting.add({range.from, range.from + whole_wait});
    accumulate(standing.waiting, wait);
    accumulate(standing.transfer, attending.add(range) - wait);
    if (last_rank != kNoIndex) accumulate(standings[last_rank].caused_wait, wait / waiters);
  }
}

std::optional<size_t> find_straggler(const RankComparison& comparison) {
  std::optional<size_t> found;
  for (size_t rank = 0; rank < comparison.ranks.size(); ++rank) {
    const RankStanding& standing = comparison.standings[rank];
    const bool stands_out = 2 * standing.started_last > standing.collectives &&
                            standing.caused_wait >= (comparison.ranks[rank].window + 19) / 20;
    if (stands_out && (!found || standing.caused_wait > comparison.standings[*found].caused_wait)) found = rank;
  }
  return found;
}

}  // namespace

RankComparison compare_ranks(std::vector<RankSummary> ranks) {
  std::ranges::sort(ranks, {}, &RankSummary::rank);
  RankComparison comparison{.ranks = std::move(ranks)};
  comparison.standings.resize(comparison.ranks.size());
  std::map<std::string_view, Group> groups = find_groups(comparison.ranks);
  for (const auto& [name, group] : groups) comparison.drops_steps |= drop_unequal_steps(group, comparison.ranks);
  align_clocks(comparison);
  AttendancesByRank attendances(comparison.ranks.size());
  for (auto& [name, group] : groups) {
    // Between clocks that are not aligned, a wait cannot be told from an offset.
    std::erase_if(group,
                  [&](const Member& member) { return comparison.standings[member.rank].clock_offset == kAbsent; });
    if (!group.empty()) add_group(std::move(group), comparison, attendances);
  }
  for (size_t rank = 0; rank < attendances.size(); ++rank)
    add_times(std::move(attendances[rank]), comparison.standings[rank], comparison.standings);
  comparison.straggler = find_straggler(comparison);
  return comparison;
}

}  // namespace peakscope
