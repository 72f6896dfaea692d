#pragma once

#include <string>

#include "analyzer/present/grid.hpp"

namespace peakscope::html {

/// Makes any text safe as an element's content or a quoted attribute.
std::string escape(std::string_view text);

/// An element around escaped text.
std::string element(std::string_view tag, std::string_view text, std::string_view css_class = "");

/// With `links`, each row's first cell leads to that address, unless it is empty.
std::string table(const Grid& grid, const std::vector<std::string>& links = {});

/// A page that needs no other file and may make no request. Its script draws the charts in `charts_json`.
std::string page(std::string_view title, std::string_view body, std::string_view charts_json);

}  // namespace peakscope::html
