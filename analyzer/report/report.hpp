#pragma once

#include "analyzer/report/charts.hpp"

namespace peakscope {

struct ReportOptions {
  TableOptions table;
  std::string sort;  ///< Empty for the default order.
  Facet stack_by = Facet::kCategory;
};

struct Report {
  std::string html;
  std::vector<Chart> charts;  ///< Those that can be drawn as PNGs.
  std::vector<Cell> summary;  ///< For comparing reports; see summary_fields.
};

std::vector<Field> summary_fields();

Report make_report(const Trace& trace, const Selection& selection, std::string_view title,
                   const ReportOptions& options = {});

}  // namespace peakscope
