#pragma once

#include <filesystem>
#include <vector>

#include "analyzer/report/charts.hpp"

namespace peakscope::cli {

struct Picture {
  std::filesystem::path path;
  std::string chart_json;
};

/// The pictures of one report, named after its HTML file.
std::vector<Picture> pictures_beside(const std::filesystem::path& html, std::vector<Chart> charts);

/// Has one peakscope-gui child draw them all. Throws Error.
void draw_pictures(const std::vector<Picture>& pictures);

}  // namespace peakscope::cli
