#pragma once

#include <string>

#include "analyzer/present/answer.hpp"
#include "analyzer/report/charts.hpp"

namespace peakscope::html {

/// Makes any text safe as an element's content or a quoted attribute.
std::string escape(std::string_view text);

/// An element around escaped text.
std::string element(std::string_view tag, std::string_view text, std::string_view css_class = "");

/// With `links`, each row's first cell leads to that address, unless it is empty.
std::string table(const Grid& grid, const std::vector<std::string>& links = {});

/// `figures` come between the findings and the tables.
std::string answer(const Answer& answer, std::string_view figures = "");

/// Adds a chart to those of a page, and gives the element that the script for `kind` draws it in.
std::string figure(std::string_view kind, std::vector<Chart>& charts, Chart chart);

/// A page that needs no other file and may make no request.
std::string page(std::string_view title, std::string_view body, const std::vector<Chart>& charts = {});

}  // namespace peakscope::html
