#pragma once

#include "analyzer/analysis/memory.hpp"
#include "analyzer/analysis/table.hpp"

namespace peakscope {

constexpr size_t kMostFindings = 5;

/// What an expert would point out first, with its evidence.
struct Finding {
  std::string text;
  std::optional<Nanoseconds> time;  ///< Where on the device's memory curve to look.
  std::optional<Device> device;
  std::string_view row;  ///< Or which row of the table to look at.
};

/// At most kMostFindings, the most pressing first. With a table, any room that is left goes to where the time went.
std::vector<Finding> make_findings(const Ownership& ownership, const Selection& selection,
                                   const std::vector<DeviceReport>& devices, const Table* table = nullptr);

/// The profiler options that would have let the trace say more about its memory.
std::vector<std::string> recording_hints(const Ownership& ownership);

}  // namespace peakscope
