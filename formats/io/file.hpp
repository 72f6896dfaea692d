#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>

namespace peakscope {

struct FileCloser {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using FileHandle = std::unique_ptr<std::FILE, FileCloser>;

/// Throws an Error that ends with the text of errno.
[[noreturn]] void throw_system_error(std::string_view action);

/// Bytes that can be read at any offset. What comes from a pipe is spooled to a temporary file as it is read.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// Fills `buffer`, short of the end of the file. Returns the number of bytes read.
  size_t read_at(uint64_t offset, std::span<char> buffer);
  /// The share of the file up to the furthest byte read; 0 for a pipe.
  double progress() const;
  void throw_if_changed() const;
  /// Its size when it was opened, and now. 0 for a pipe.
  std::pair<uint64_t, uint64_t> sizes() const {
    return pipe_ ? std::pair<uint64_t, uint64_t>() : std::pair(opened_as_.first, size_and_time().first);
  }

 private:
  void spool_until(uint64_t offset);
  std::pair<uint64_t, int64_t> size_and_time() const;

  FileHandle file_;
  FileHandle pipe_;
  std::pair<uint64_t, int64_t> opened_as_;
  uint64_t spooled_ = 0;
  uint64_t furthest_ = 0;
};

}  // namespace peakscope
