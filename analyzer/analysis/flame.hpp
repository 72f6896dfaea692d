#pragma once

#include <string>
#include <vector>

#include "analyzer/analysis/holders.hpp"

namespace peakscope {

struct FlameNode {
  std::string name;
  int64_t size = 0;                 ///< Bytes or nanoseconds, children included.
  std::vector<FlameNode> children;  ///< Largest first. Those too small to draw are left out.
};

/// The bytes that are alive: by category, then modules and the user's frames, then the operator.
/// In a capture: by scope, then frames.
FlameNode make_memory_flame(const Ownership& ownership, const Holders& holders);

/// Both follow the host's spans as they nest, with modules and the user's frames among them.
struct TimeFlames {
  FlameNode cpu;     ///< All threads together.
  FlameNode device;  ///< Each kernel, copy and fill under the span that launched it.
};

TimeFlames make_time_flames(const Trace& trace, TimeRange range);

}  // namespace peakscope
