#include "analyzer/runs/run.hpp"

#include <fmt/core.h>

#include "formats/io/trace_files.hpp"
#include "formats/model/error.hpp"

namespace peakscope {
namespace {

std::pair<int64_t, int64_t> weight_of(const Profile& profile) {
  return {profile.devices.empty() ? kAbsent : profile.devices.front().peak,
          profile.steps > 0 ? profile.step_time.value : profile.duration};
}

/// `rank` is empty for a single trace.
void add_profile(Run& run, Profile profile, const std::string& rank) {
  const auto read = [&](Gauge gauge, int64_t value, const std::string& slot = "", const std::string& device = "") {
    if (value == kAbsent) return;
    const Reading reading{value, device + (device.empty() || rank.empty() ? "" : " of ") + rank};
    const auto [entry, is_new] = run.readings.try_emplace({gauge, slot}, reading);
    if (value > entry->second.value) entry->second = reading;
  };
  const std::vector<std::string> slots = device_slots(profile);
  for (size_t index = 0; const DeviceProfile& device : profile.devices) {
    read(Gauge::kPeakMemory, device.peak, slots[index], device.name);
    read(Gauge::kPeakReserved, device.peak_reserved, slots[index], device.name);
    read(Gauge::kLeak, device.leak_per_step, slots[index++], device.name);
  }
  read(Gauge::kParameters, profile.model_sizes.parameters);
  read(Gauge::kOptimizerState, profile.model_sizes.optimizer_state);
  read(Gauge::kStepTime, profile.step_time.value);
  if (!profile.damage.empty()) run.damage = profile.damage + (rank.empty() ? "" : " in ") + rank;
  if (run.profile.duration == 0 || weight_of(profile) > weight_of(run.profile)) run.profile = std::move(profile);
}

}  // namespace

std::vector<std::string> device_slots(const Profile& profile) {
  std::vector<std::string> slots;
  for (const DeviceProfile& device : profile.devices) {
    const auto is_earlier_gpu = [&](const DeviceProfile& other) {
      return other.is_gpu && std::pair(other.name.size(), other.name) < std::pair(device.name.size(), device.name);
    };
    slots.push_back(device.is_gpu ? fmt::format("cuda:#{}", std::ranges::count_if(profile.devices, is_earlier_gpu))
                                  : device.name);
  }
  return slots;
}

Run make_run(std::string name, Profile profile) {
  Run run{.name = std::move(name)};
  add_profile(run, std::move(profile), "");
  return run;
}

Run load_run(const std::filesystem::path& path, const Loader& load, const SelectionRequest& request,
             const TableOptions& options) {
  const auto profile_of = [&](const Trace& trace) { return make_profile(trace, select(trace, request), options); };
  const std::vector<std::filesystem::path> files = find_traces({path});
  if (files.size() > 1) {
    Run run{.name = path.string()};
    run.ranks = read_ranks(files, load, [&](Trace&& trace) {
      add_profile(run, profile_of(trace), fmt::format("rank {}", trace.origin.rank.value_or(0)));
    });
    return run;
  }
  const Trace trace = load(files.front());
  try {
    Run run = make_run(path.string(), profile_of(trace));
    if (is_folder(path) && trace.origin.rank)
      run.ranks.emplace().add(*trace.origin.rank, trace.origin.world_size, files.front());
    return run;
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", files.front().string(), error.what()));
  }
}

}  // namespace peakscope
