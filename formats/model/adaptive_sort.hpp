#pragma once

#include <algorithm>
#include <iterator>

namespace peakscope {
namespace detail {

template <typename Iterator, typename Less>
void merge_sort(Iterator first, Iterator last, Less less) {
  constexpr int kInsertionSortSize = 16;
  const Iterator unsorted = std::is_sorted_until(first, last, less);
  if (unsorted == last) return;
  if (last - first <= kInsertionSortSize) {
    for (Iterator next = unsorted; next != last; ++next) {
      std::rotate(std::upper_bound(first, next, *next, less), next, next + 1);
    }
    return;
  }
  // Splitting at the end of a long leading run spares that run a second scan.
  const Iterator middle = std::max(unsorted, first + ((last - first) / 2));
  if (middle != unsorted) merge_sort(first, middle, less);
  merge_sort(middle, last, less);
  std::inplace_merge(std::upper_bound(first, middle, *middle, less), middle,
                     std::lower_bound(middle, last, *(middle - 1), less), less);
}

}  // namespace detail

/// A stable sort that moves only what is out of place. Traces are written as long sorted runs, where it is near linear.
template <typename Range, typename Less>
void adaptive_sort(Range& range, Less less) {
  detail::merge_sort(std::begin(range), std::end(range), less);
}

template <typename Range>
void sort_by_time(Range& range) {
  adaptive_sort(range, [](const auto& left, const auto& right) { return left.time < right.time; });
}

}  // namespace peakscope
