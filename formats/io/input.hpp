#pragma once

#include <map>

#include "formats/io/file.hpp"
#include "formats/io/stream.hpp"

namespace peakscope {

/// A file's content, decompressed, readable from any offset. For one thread at a time.
class Input {
 public:
  explicit Input(const std::filesystem::path& path);

  std::unique_ptr<Stream> open_at(uint64_t offset);
  /// Lets later calls of `open_at` start near `offset`, where `stream` now stands.
  void remember(uint64_t offset, const Stream& stream);
  const InputFile& file() const { return file_; }

 private:
  InputFile file_;
  std::unique_ptr<Stream> (*decompress_)(InputFile&) = open_plain;
  bool is_utf16_ = false;
  std::map<uint64_t, std::unique_ptr<Stream>> checkpoints_;
};

}  // namespace peakscope
