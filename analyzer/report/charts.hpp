#pragma once

#include <string>

#include "analyzer/analysis/flame.hpp"
#include "analyzer/present/table_view.hpp"
#include "analyzer/runs/diff.hpp"

namespace peakscope {

/// A category keeps its colour in every chart. Other names take one by their place.
std::string_view colour_of(std::string_view name, size_t place = 0);

/// Finished chart values as JSON, which the report's script and peakscope-gui both draw.
struct Chart {
  std::string file_suffix;  ///< Of its PNG. Empty if it gets none.
  std::string json;
};

/// One device's memory over time, in about `columns` slices.
Chart memory_chart(const Ownership& ownership, const Selection& selection, const DeviceReport& report, Facet stack_by,
                   size_t columns);

/// Bytes keep the colour of the frame below the root, which has none. Time takes a colour for each name.
std::string_view flame_colour(const FlameNode& node, std::string_view parents_colour, Unit unit);

Chart flame_chart(const FlameNode& root, Unit unit);

/// A device's memory before and after, on one time axis.
Chart overlay_chart(const DeviceChange& device);

/// The first rows of a sorted table, as bars.
Chart operator_chart(const Table& table, const Measure& sorted_by);

}  // namespace peakscope
