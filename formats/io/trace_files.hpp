#pragma once

#include <filesystem>
#include <vector>

namespace peakscope {

bool is_folder(const std::filesystem::path& path);

/// Replaces each folder with the files in and below it that are named like traces, and not hidden. Throws Error if it
/// has none.
std::vector<std::filesystem::path> find_traces(const std::vector<std::filesystem::path>& paths);

}  // namespace peakscope
