#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace peakscope::cli {

/// The folder whose `bin` holds this program, and whose `lib` holds its libraries.
inline std::filesystem::path installation() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

/// As exec takes them. They point into `words`.
inline std::vector<char*> argument_pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace peakscope::cli
