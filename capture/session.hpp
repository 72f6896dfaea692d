#pragma once

#include <atomic>

namespace peakscope::capture {

/// What the schedule does with the present step; 0 outside a session.
inline std::atomic<int> current_action = 0;

}  // namespace peakscope::capture
