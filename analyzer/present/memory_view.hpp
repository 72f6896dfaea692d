#pragma once

#include "analyzer/analysis/findings.hpp"
#include "analyzer/present/grid.hpp"

namespace peakscope {

/// Turns the memory analysis into grids, text and JSON. Times come out counted from the trace's first event.
class MemoryView {
 public:
  MemoryView(const Ownership& ownership, const Selection& selection, const std::vector<DeviceReport>& devices)
      : ownership_(ownership), selection_(selection), devices_(devices), origin_(ownership.trace.range.from) {}

  /// One row for each device.
  Grid figures() const;
  /// One row for each record.
  Grid curve() const;
  /// Every share on every device, at the time asked for or else at the peak.
  Grid shares(Facet facet) const;

  Grid breakdown(const Holders& holders, Facet facet, size_t rows) const;

  /// The tables that explain one device, leaving out those that the trace cannot fill. Each has about `rows` rows.
  std::vector<Grid> details(const DeviceReport& report, size_t rows) const;
  /// What the figures of one device include, and what they do not.
  std::vector<std::string> remarks(const DeviceReport& report) const;
  /// Whether a device is too small, beside the first, to be explained unasked.
  bool is_minor(const DeviceReport& report) const;

  std::string text(size_t width, size_t rows) const;
  void write_json(JsonWriter& json) const;

 private:
  Grid largest_blocks(const Holders& holders, size_t rows) const;
  Grid piles(const Leaks& leaks, size_t rows) const;
  Grid out_of_memory(const DeviceReport& report, size_t rows) const;
  /// A grid whose rows start with a site's operator, module and source line.
  static Grid site_grid(std::string_view title, std::initializer_list<Field> more);
  void add_site_row(Grid& grid, const Site& site, std::initializer_list<Cell> more) const;
  void write_holders(JsonWriter& json, const Holders& holders) const;
  void write_device(JsonWriter& json, const DeviceReport& report) const;

  const Ownership& ownership_;
  const Selection& selection_;
  const std::vector<DeviceReport>& devices_;
  Nanoseconds origin_;
};

}  // namespace peakscope
