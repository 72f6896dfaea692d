#pragma once

#include "analyzer/analysis/gpu_findings.hpp"
#include "analyzer/analysis/memory.hpp"
#include "analyzer/analysis/table.hpp"

namespace peakscope {

/// At most kMostFindings on memory, the most pressing first.
std::vector<Finding> make_findings(const Ownership& ownership, const Selection& selection,
                                   const std::vector<DeviceReport>& devices);

/// The same number on memory and time together.
std::vector<Finding> make_findings(const Ownership& ownership, const Selection& selection,
                                   const std::vector<DeviceReport>& devices, const GpuAnalysis& gpus,
                                   const Table& table);

/// The profiler options that would have let the trace say more about its memory.
std::vector<std::string> recording_hints(const Ownership& ownership);

}  // namespace peakscope
