#pragma once

#include <array>
#include <map>

#include "analyzer/analysis/memory_timeline.hpp"
#include "analyzer/analysis/table.hpp"

namespace peakscope {

/// A figure for one step, or for a whole trace.
struct Typical {
  int64_t value = 0;
  int64_t spread = kAbsent;  ///< How much steps differ in it, given two or more.
};

struct RowProfile {
  std::array<int64_t, kSelfFigures> whole{};
  std::array<Typical, kSelfFigures> per_step{};
};

/// A row's name without addresses, its shapes, module or stack if grouped by those, and whether it is device work.
using RowKey = std::tuple<std::string, std::string, bool>;

struct DeviceProfile {
  std::string name;
  bool is_gpu = false;
  int64_t peak = 0;
  int64_t peak_reserved = kAbsent;
  int64_t leak_per_step = kAbsent;
  std::vector<Share> by_category;
  std::vector<Share> by_operator;
  MemoryTimeline curve;  ///< Its times count from the start of the selection.
};

/// What a comparison needs of one trace, without the trace.
struct Profile {
  std::optional<int64_t> rank;
  int64_t steps = 0;
  Typical step_time{kAbsent};
  Nanoseconds duration = 0;
  Nanoseconds collective_time = 0;
  std::map<RowKey, RowProfile> rows;
  std::vector<DeviceProfile> devices;  ///< GPUs first, by their peak.
  ModelSizes model_sizes;
  int64_t estimated_parameters = 0;
  bool is_native = false;  ///< It is a capture, whose CPU memory is the heap.
  std::string damage;      ///< Why events may be missing from it. Empty if none are.
};

Profile make_profile(const Trace& trace, const Selection& selection, TableOptions options = {});

/// Replaces each address, such as that in the name of a built-in method, with `0x…`.
std::string without_addresses(std::string_view name);

}  // namespace peakscope
