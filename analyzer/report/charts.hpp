#pragma once

#include <string>

#include "analyzer/analysis/memory.hpp"
#include "analyzer/present/table_view.hpp"

namespace peakscope {

/// A category keeps its colour in every chart. Other names take one by their place.
std::string_view colour_of(std::string_view name, size_t place = 0);

/// Finished chart values as JSON, which the report's script and peakscope-gui both draw.
struct Chart {
  std::string file_suffix;
  std::string json;
};

/// One device's memory over time, in about `columns` slices, and the flame graph of its peak.
Chart memory_chart(const Ownership& ownership, const Selection& selection, const DeviceReport& report, Facet stack_by,
                   size_t columns);

/// The first rows of a sorted table, as bars.
Chart operator_chart(const Table& table, const Measure& sorted_by);

}  // namespace peakscope
