#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string_view>
#include <vector>

#include "formats/io/file.hpp"

namespace peakscope {

class Encoder;

/// A file that appears whole, on `commit`, or not at all. A name that ends in .gz or .zst makes it compressed.
/// "-" is standard output.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view text);
  void commit();

 private:
  void write_bytes(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path draft_;  ///< Empty when writing straight to a pipe or device.
  FileHandle file_;
  std::unique_ptr<Encoder> encoder_;
};

/// Keeps outputs from replacing these files, under whatever name.
class InputGuard {
 public:
  explicit InputGuard(const std::vector<std::filesystem::path>& inputs);
  /// Throws Error if `output` is one of them.
  void check(const std::filesystem::path& output) const;

 private:
  std::set<std::pair<uint64_t, uint64_t>> identities_;
};

void write_file(const std::filesystem::path& path, std::string_view text);

}  // namespace peakscope
