#include "analyzer/runs/diff.hpp"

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

std::vector<RowChange> compare_rows(const Profile& before, const Profile& after, bool is_per_step) {
  RowProfile absent;
  absent.per_step.fill({0, 0});
  std::vector<RowChange> rows;
  const auto add = [&](const RowKey& key, Presence presence, const RowProfile& earlier, const RowProfile& later) {
    RowChange row{&key, presence};
    for (size_t figure = 0; figure < kSelfFigures; ++figure) {
      row.figures[figure] = is_per_step ? change_of(earlier.per_step[figure], later.per_step[figure])
                                        : Change{earlier.whole[figure], later.whole[figure]};
    }
    if (std::ranges::any_of(row.figures, &Change::difference)) rows.push_back(row);
  };
  for (const auto& [key, later] : after.rows) {
    const auto earlier = before.rows.find(key);
    earlier == before.rows.end() ? add(key, Presence::kAdded, absent, later)
                                 : add(key, Presence::kBoth, earlier->second, later);
  }
  for (const auto& [key, earlier] : before.rows) {
    if (!after.rows.contains(key)) add(key, Presence::kRemoved, earlier, absent);
  }
  std::ranges::stable_sort(rows, std::greater(), [](const RowChange& row) {
    return std::pair(importance_of(row[row.leading_time()]), importance_of(row[row.leading_memory()]));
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
  std::vector<std::string> slots = device_slots(after);
  std::vector<DeviceChange> devices;
  for (const DeviceProfile& device : after.devices) devices.push_back({.after = &device});
  for (size_t index = 0; const std::string& slot : device_slots(before)) {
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
          compare_rows(before, after, is_per_step), compare_devices(before, after)};
}

}  // namespace peakscope
