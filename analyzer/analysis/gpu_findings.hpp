#pragma once

#include "analyzer/analysis/finding.hpp"
#include "analyzer/analysis/gpu.hpp"

namespace peakscope {

/// What costs a GPU a twentieth of its window or more, the costliest first. None for a GPU that is kept busy.
std::vector<Finding> make_gpu_findings(const GpuAnalysis& gpus);

}  // namespace peakscope
