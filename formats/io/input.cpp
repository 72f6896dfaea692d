#include "formats/io/input.hpp"

namespace peakscope {
namespace {

std::string first_bytes(Stream& stream) {
  std::string bytes;
  stream.append_to(bytes, 4);
  return bytes;
}

}  // namespace

Input::Input(const std::filesystem::path& path) : file_(path) {
  const std::string magic = first_bytes(*open_plain(file_));
  if (magic.starts_with("\x1F\x8B")) decompress_ = open_gzip;
  // The second is a skippable frame, which pzstd writes first.
  if (magic == "\x28\xB5\x2F\xFD" || magic == "\x50\x2A\x4D\x18") decompress_ = open_zstd;
  const std::string mark = first_bytes(*decompress_(file_));
  is_utf16_ = mark.starts_with("\xFF\xFE") || mark.starts_with("\xFE\xFF");
}

std::unique_ptr<Stream> Input::open_at(uint64_t offset) {
  std::unique_ptr<Stream> stream;
  if (auto checkpoint = checkpoints_.upper_bound(offset); checkpoint != checkpoints_.begin()) {
    --checkpoint;
    stream = checkpoint->second->fork();
    offset -= checkpoint->first;
  } else {
    stream = is_utf16_ ? open_utf16(decompress_(file_)) : decompress_(file_);
  }
  stream->skip(offset);
  return stream;
}

void Input::remember(uint64_t offset, const Stream& stream) {
  // A gzip checkpoint takes 87 KB. The spacing widens in huge files, so that a gzip bomb cannot fill memory with them.
  constexpr uint64_t kSpacing = uint64_t{16} << 20;
  const uint64_t last = checkpoints_.empty() ? 0 : checkpoints_.rbegin()->first;
  if (offset < last + std::max(kSpacing, last / 512)) return;
  if (auto copy = stream.fork()) checkpoints_.emplace(offset, std::move(copy));
}

}  // namespace peakscope
