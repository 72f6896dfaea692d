#include "analyzer/runs/diff.hpp"

#include <tbb/parallel_sort.h>

namespace peakscope {
namespace {

Change change_of(const Typical& before, const Typical& after) {
  const bool has_spreads = before.spread != kAbsent && after.spread != kAbsent;
  return {before.value, after.value, has_spreads ? std::max(before.spread, after.spread) : kAbsent};
}

/// Noise ranks below any real change.
std::pair<bool, int64_t> importance_of(const Change& change) {
  return {change.difference() != 0 && change.is_noise() != true, std::abs(change.difference())};
}

std::vector<RowChange> compare_rows(const RowProfiles& before, const RowProfiles& after, bool is_per_step) {
  const auto figure_of = [&](const RowProfiles& side, size_t row, size_t figure, bool by_median) {
    if (row == side.size()) return Typical{0, is_per_step ? 0 : kAbsent};
    if (!is_per_step) return Typical{side.whole[row][figure]};
    return (by_median ? side.per_step[row].medians : side.per_step[row].means)[figure];
  };
  const auto is_regular = [](const RowProfiles& side, size_t row) {
    return row >= side.per_step.size() || side.per_step[row].is_regular;
  };
  std::vector<RowChange> rows;
  const auto add = [&](size_t earlier, size_t later) {
    RowChange row{.presence = earlier == before.size()
                                  ? Presence::kAdded
                                  : (later == after.size() ? Presence::kRemoved : Presence::kBoth)};
    const bool by_median = is_regular(before, earlier) && is_regular(after, later);
    for (size_t figure = 0; figure < kSelfFigures; ++figure)
      row.figures[figure] =
          change_of(figure_of(before, earlier, figure, by_median), figure_of(after, later, figure, by_median));
    if (std::ranges::none_of(row.figures, &Change::difference)) return;
    row.key = later == after.size() ? before.key(earlier) : after.key(later);
    rows.push_back(row);
  };
  std::vector<bool> is_matched(before.size() + 1);
  for (size_t later = 0; later < after.size(); ++later) {
    const size_t earlier = before.find(after, later);
    is_matched[earlier] = true;
    add(earlier, later);
  }
  for (size_t earlier = 0; earlier < before.size(); ++earlier) {
    if (!is_matched[earlier]) add(earlier, after.size());
  }
  const auto weight = [](const RowChange& row) {
    return std::pair(importance_of(row[row.leading_time()]), importance_of(row[row.leading_memory()]));
  };
  tbb::parallel_sort(rows, [&](const RowChange& left, const RowChange& right) {
    const auto order = weight(left) <=> weight(right);
    return order != 0 ? order > 0 : left.key < right.key;
  });
  return rows;
}

std::vector<ShareChange> compare_shares(const std::vector<Share>& before, const std::vector<Share>& after) {
  std::map<std::string_view, Change> by_name;
  for (const Share& share : before) accumulate(by_name[share.name].before, share.bytes);
  for (const Share& share : after) accumulate(by_name[share.name].after, share.bytes);
  std::vector<ShareChange> changes;
  for (const auto& [name, bytes] : by_name) {
    if (bytes.difference() != 0) changes.push_back({std::string(name), bytes});
  }
  std::ranges::stable_sort(changes, std::greater(), [](const ShareChange& each) { return importance_of(each.bytes); });
  return changes;
}

std::vector<DeviceChange> compare_devices(const Profile& before, const Profile& after) {
  const Pairing pairing = pairing_of(before, after);
  std::vector<std::string> slots = device_slots(after, pairing);
  std::vector<DeviceChange> devices;
  devices.reserve(after.devices.size());
  for (const DeviceProfile& device : after.devices) devices.push_back({.after = &device});
  for (size_t index = 0; const std::string& slot : device_slots(before, pairing)) {
    const auto place = static_cast<size_t>(std::ranges::find(slots, slot) - slots.begin());
    DeviceChange& device = place < slots.size() ? devices[place] : devices.emplace_back();
    device.before = &before.devices[index++];
    if (device.after == nullptr) continue;
    device.by_category = compare_shares(device.before->by_category, device.after->by_category);
    device.by_operator = compare_shares(device.before->by_operator, device.after->by_operator);
  }
  return devices;
}

}  // namespace

SelfFigure RowChange::leading_time() const {
  return std::ranges::max({SelfFigure::kCpuTime, SelfFigure::kDeviceTime}, {},
                          [&](SelfFigure each) { return importance_of((*this)[each]); });
}

SelfFigure RowChange::leading_memory() const {
  return std::ranges::max({SelfFigure::kCpuMemory, SelfFigure::kDeviceMemory}, {},
                          [&](SelfFigure each) { return importance_of((*this)[each]); });
}

Diff compare_profiles(const Profile& before, const Profile& after) {
  const bool is_per_step = before.steps > 0 && after.steps > 0;
  return {is_per_step,
          is_per_step ? change_of(before.step_time, after.step_time) : Change{before.duration, after.duration},
          compare_rows(before.rows, after.rows, is_per_step), compare_devices(before, after)};
}

}  // namespace peakscope
