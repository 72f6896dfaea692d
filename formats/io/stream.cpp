#include "formats/io/stream.hpp"

#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <vector>

#include "formats/io/file.hpp"

namespace peakscope {
namespace {

constexpr size_t kChunk = size_t{64} << 10;

class PlainStream : public Stream {
 public:
  explicit PlainStream(InputFile& file) : file_(file) {}

  size_t read(std::span<char> buffer) override {
    const size_t size = file_.read_at(offset_, buffer);
    offset_ += size;
    return size;
  }
  void skip(uint64_t bytes) override { offset_ += bytes; }

 private:
  InputFile& file_;
  uint64_t offset_ = 0;
};

/// Feeds a file to a decoder. A file may hold several members, one after another.
class DecompressingStream : public Stream {
 public:
  explicit DecompressingStream(InputFile& file) : file_(file) {}
  /// A copy reads the pending input again instead of holding it.
  DecompressingStream(const DecompressingStream& other)
      : Stream(other),
        file_(other.file_),
        offset_(other.offset_ - other.pending_.size()),
        between_members_(other.between_members_),
        end_(other.end_) {}

  size_t read(std::span<char> buffer) override {
    std::span<char> output = buffer;
    while (!output.empty() && !end_) {
      if (pending_.empty()) refill();
      // Tapes and some copy tools pad a file with zeros.
      if (between_members_ && (pending_.empty() || pending_.front() == 0)) {
        end_ = StreamEnd::kClean;
        break;
      }
      const bool starved = pending_.empty();
      const size_t room = output.size();
      const Progress progress = decode(pending_, output);
      between_members_ = progress == Progress::kMemberDone;
      if (progress == Progress::kFailed) end_ = StreamEnd::kCorrupt;
      if (progress == Progress::kGoingOn && starved && output.size() == room) end_ = StreamEnd::kCut;
    }
    return buffer.size() - output.size();
  }
  StreamEnd end() const override { return end_.value_or(StreamEnd::kClean); }

 protected:
  enum class Progress : uint8_t { kGoingOn, kMemberDone, kFailed };
  /// Decodes from the front of `input` to the front of `output`, and shrinks both by what it used.
  virtual Progress decode(std::span<char>& input, std::span<char>& output) = 0;

 private:
  void refill() {
    chunk_.resize(kChunk);
    pending_ = std::span(chunk_).first(file_.read_at(offset_, chunk_));
    offset_ += pending_.size();
  }

  InputFile& file_;
  uint64_t offset_ = 0;
  std::vector<char> chunk_;
  std::span<char> pending_;
  bool between_members_ = false;
  std::optional<StreamEnd> end_;
};

class GzipStream : public DecompressingStream {
 public:
  explicit GzipStream(InputFile& file) : DecompressingStream(file) { start_member(); }
  std::unique_ptr<Stream> fork() const override { return std::make_unique<GzipStream>(*this); }

 private:
  void start_member() {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    isal_gzip_header_init(&header_);
    in_header_ = true;
  }

  /// ISA-L reports corruption while it still holds text from before it.
  Progress drain(std::span<char>& output) {
    const std::span held(state_.tmp_out_buffer);
    const auto valid = std::clamp<ptrdiff_t>(state_.tmp_out_valid, 0, std::ssize(held));
    for (; !output.empty() && state_.tmp_out_processed < valid; output = output.subspan(1)) {
      output[0] = static_cast<char>(held[state_.tmp_out_processed++]);
    }
    return output.empty() ? Progress::kGoingOn : Progress::kFailed;
  }

  Progress decode(std::span<char>& input, std::span<char>& output) override {
    if (has_failed_) return drain(output);
    state_.next_in = reinterpret_cast<uint8_t*>(input.data());
    state_.avail_in = static_cast<uint32_t>(input.size());
    state_.next_out = reinterpret_cast<uint8_t*>(output.data());
    state_.avail_out = static_cast<uint32_t>(std::min<size_t>(output.size(), UINT32_MAX));
    const uint32_t room = state_.avail_out;
    // isal_inflate would forget a header that comes in two pieces, so the header is read apart.
    const int status = in_header_ ? isal_read_gzip_header(&state_, &header_) : isal_inflate(&state_);
    in_header_ = in_header_ && status != ISAL_DECOMP_OK;
    if (state_.avail_out <= room) output = output.subspan(room - state_.avail_out);
    has_failed_ = (status != ISAL_DECOMP_OK && status != ISAL_END_INPUT) || state_.avail_in > input.size();
    if (has_failed_) return drain(output);
    input = input.last(state_.avail_in);
    if (state_.block_state != ISAL_BLOCK_FINISH) return Progress::kGoingOn;
    start_member();
    return Progress::kMemberDone;
  }

  inflate_state state_{};
  isal_gzip_header header_{};
  bool in_header_ = true;
  bool has_failed_ = false;
};

class ZstdStream : public DecompressingStream {
 public:
  explicit ZstdStream(InputFile& file) : DecompressingStream(file) {
    constexpr int kLongestWindowLog = 31;  // As written by zstd --long=31.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kLongestWindowLog);
  }

 private:
  Progress decode(std::span<char>& input, std::span<char>& output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    input = input.subspan(from.pos);
    output = output.subspan(to.pos);
    if (ZSTD_isError(status) != 0) return Progress::kFailed;
    return status == 0 ? Progress::kMemberDone : Progress::kGoingOn;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Utf16Stream : public Stream {
 public:
  explicit Utf16Stream(std::unique_ptr<Stream> source) : source_(std::move(source)) {}

  size_t read(std::span<char> buffer) override {
    while (decoded_.size() < buffer.size() && !corrupt_ && source_->append_to(encoded_, kChunk)) convert();
    const size_t size = decoded_.copy(buffer.data(), buffer.size());
    decoded_.erase(0, size);
    return size;
  }
  StreamEnd end() const override { return corrupt_ ? StreamEnd::kCorrupt : source_->end(); }

 private:
  void convert() {
    char* from = encoded_.data();
    size_t unread = encoded_.size();
    size_t room = 2 * unread;
    decoded_.resize(decoded_.size() + room);
    char* to = decoded_.data() + decoded_.size() - room;
    corrupt_ = iconv(converter_.get(), &from, &unread, &to, &room) == static_cast<size_t>(-1) && errno != EINVAL;
    decoded_.resize(decoded_.size() - room);
    encoded_.erase(0, encoded_.size() - unread);
  }

  std::unique_ptr<Stream> source_;
  std::unique_ptr<void, decltype(&iconv_close)> converter_{iconv_open("UTF-8", "UTF-16"), iconv_close};
  std::string encoded_;
  std::string decoded_;
  bool corrupt_ = false;
};

}  // namespace

void Stream::skip(uint64_t bytes) {
  std::vector<char> discarded(std::min<uint64_t>(bytes, kChunk));
  while (bytes > 0) {
    const size_t size = read(std::span(discarded).first(std::min<uint64_t>(bytes, kChunk)));
    if (size == 0) return;
    bytes -= size;
  }
}

bool Stream::append_to(std::string& text, size_t bytes) {
  const size_t old_size = text.size();
  text.resize(old_size + bytes);
  text.resize(old_size + read(std::span(text).subspan(old_size)));
  return text.size() > old_size;
}

std::unique_ptr<Stream> open_plain(InputFile& file) { return std::make_unique<PlainStream>(file); }
std::unique_ptr<Stream> open_gzip(InputFile& file) { return std::make_unique<GzipStream>(file); }
std::unique_ptr<Stream> open_zstd(InputFile& file) { return std::make_unique<ZstdStream>(file); }
std::unique_ptr<Stream> open_utf16(std::unique_ptr<Stream> source) {
  return std::make_unique<Utf16Stream>(std::move(source));
}

}  // namespace peakscope
