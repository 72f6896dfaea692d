#pragma once

#include <algorithm>
#include <cstdint>

namespace peakscope {

/// Adds `amount` to `sum`, stopping far beyond any real figure, where sums and differences of two still fit.
inline void accumulate(int64_t& sum, int64_t amount) {
  constexpr int64_t kLimit = INT64_MAX / 2;
  if (__builtin_add_overflow(sum, amount, &sum)) [[unlikely]]
    sum = amount;
  if (sum < -kLimit || sum > kLimit) [[unlikely]]
    sum = std::clamp(sum, -kLimit, kLimit);
}

}  // namespace peakscope
