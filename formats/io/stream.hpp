#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace peakscope {

class InputFile;

enum class StreamEnd : uint8_t { kClean, kCut, kCorrupt };

/// Decoded bytes, in order.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = default;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  /// Fills `buffer`, short of the stream's end. Returns the number of bytes written.
  virtual size_t read(std::span<char> buffer) = 0;
  /// How the stream ended, once it has.
  virtual StreamEnd end() const { return StreamEnd::kClean; }
  /// A stream that goes on from here by itself, or null if the decoder's state cannot be copied.
  virtual std::unique_ptr<Stream> fork() const { return nullptr; }
  virtual void skip(uint64_t bytes);

  /// Appends up to `bytes` to `text`. Returns false at the stream's end.
  bool append_to(std::string& text, size_t bytes);
};

std::unique_ptr<Stream> open_plain(InputFile& file);
std::unique_ptr<Stream> open_gzip(InputFile& file);
std::unique_ptr<Stream> open_zstd(InputFile& file);
/// Turns UTF-16 with a byte-order mark, which PowerShell writes, into UTF-8.
std::unique_ptr<Stream> open_utf16(std::unique_ptr<Stream> source);

}  // namespace peakscope
