#pragma once

#include <algorithm>
#include <cstdint>

namespace peakscope {

/// Adds `amount` to `sum`, stopping far beyond any real figure, where sums and differences of two still fit.
inline void accumulate(int64_t& sum, int64_t amount) {
  constexpr int64_t kLimit = INT64_MAX / 2;
  sum = std::clamp(sum + std::clamp(amount, -kLimit, kLimit), -kLimit, kLimit);
}

}  // namespace peakscope
