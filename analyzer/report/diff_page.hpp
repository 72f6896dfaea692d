#pragma once

#include "analyzer/present/diff_view.hpp"

namespace peakscope {

constexpr size_t kDiffPageRows = 40;

/// A comparison as one HTML file, with each device's two memory curves overlaid.
std::string make_diff_page(const Diff& diff, Answer answer);

}  // namespace peakscope
