#include "formats/pks/reader.hpp"

#include <fmt/core.h>

#include "formats/io/input.hpp"
#include "formats/model/error.hpp"
#include "formats/pks/events.hpp"

namespace peakscope {
namespace pks {
namespace {

template <typename T>
size_t read_into(Stream& stream, std::span<T> items) {
  return stream.read({reinterpret_cast<char*>(items.data()), items.size_bytes()});
}

FileHeader read_header(Input& input) {
  FileHeader header;
  if (read_into(*input.open_at(0), std::span(&header, 1)) < sizeof header)
    throw Error("the capture is truncated within its header");
  if (header.version != kVersion) {
    throw Error(fmt::format("the capture has format version {}, and this Peakscope reads version {}", header.version,
                            kVersion));
  }
  if (header.length < sizeof header) throw Error("the capture's header is damaged");
  return header;
}

class CaptureReader {
 public:
  CaptureReader(Input& input, const FileHeader& header, const ReadOptions& options)
      : input_(input), header_(header), options_(options), events_(trace_, header) {}

  Trace read() && {
    read_chunks();
    Definitions definitions(trace_);
    read_definitions(definitions);
    events_.finish(definitions);
    finish_trace(trace_);
    trace_.notices.add(NoticeKind::kNotClosed, 0, header_.is_closed == 0 ? 1 : 0);
    trace_.notices.add(NoticeKind::kLostEvents, 0, std::min<uint64_t>(header_.lost_events, INT64_MAX));
    trace_.notices.add(NoticeKind::kOldestEventsDropped, 0, header_.first_generation != 0 ? 1 : 0);
    trace_.notices.add(NoticeKind::kSymbolsMissing, 0, definitions.missing_modules());
    trace_.origin = {.format = Format::kCapture,
                     .producer = "libpeakscope",
                     .base_time = header_.unix_offset,
                     .text_bytes = offset_};
    if (header_.rank >= 0) trace_.origin.rank = header_.rank;
    return std::move(trace_);
  }

 private:
  struct DefinitionChunk {
    uint64_t offset;
    std::vector<Word> words;
  };

  bool is_current(const ChunkHeader& chunk) const {
    if (chunk.type == ChunkType::kCheckpoint) return chunk.generation == header_.first_generation;
    return chunk.type == ChunkType::kEvents && chunk.generation >= header_.first_generation;
  }

  /// Returns false at the file's end.
  bool read_chunk(Stream& stream, ChunkHeader& chunk) {
    chunk = {};
    const size_t head = read_into(stream, std::span(&chunk, 1));
    // A kill may come between making room for a chunk and writing its header.
    if (head == 0 || (head == sizeof chunk && chunk.length == 0)) return false;
    if (head < sizeof chunk || chunk.length < sizeof chunk || chunk.length % sizeof(Word) != 0 ||
        chunk.length > kLargestEvent / 16) {
      trace_.notices.add(head < sizeof chunk ? NoticeKind::kTruncated : NoticeKind::kUnreadableText, offset_);
      return false;
    }
    words_.resize((chunk.length - sizeof chunk) / sizeof(Word));
    const size_t size = read_into(stream, std::span(words_));
    if (size < std::span(words_).size_bytes()) trace_.notices.add(NoticeKind::kTruncated, offset_ + head + size);
    words_.resize(size / sizeof(Word));
    return true;
  }

  void read_chunks() {
    constexpr uint64_t kBytesPerWord = 48;
    const std::unique_ptr<Stream> stream = input_.open_at(offset_ = header_.length);
    uint64_t words_kept = 0;
    for (ChunkHeader chunk; read_chunk(*stream, chunk); offset_ += chunk.length) {
      if (chunk.type == ChunkType::kDefinitions) {
        definition_chunks_[chunk.position] = {offset_, words_};
      } else if (is_current(chunk)) {
        if (!events_.add_chunk(chunk, words_) && !trace_.notices.has(NoticeKind::kTruncated))
          trace_.notices.add(NoticeKind::kUnreadableText, offset_);
      } else if (chunk.type > ChunkType::kCheckpoint) {
        trace_.notices.add(NoticeKind::kUnknownRecord, offset_);
      }
      words_kept += chunk.type == ChunkType::kDefinitions || is_current(chunk) ? words_.size() : 0;
      options_.check_memory(words_kept * kBytesPerWord / 2);
      if (options_.on_progress) options_.on_progress(input_.file().progress());
    }
  }

  void read_definitions(Definitions& definitions) {
    // A running program may have defined more since, which the later events use.
    if (header_.is_closed == 0 && !definition_chunks_.empty()) {
      DefinitionChunk& latest = definition_chunks_.rbegin()->second;
      read_into(*input_.open_at(latest.offset + sizeof(ChunkHeader)), std::span(latest.words));
    }
    for (const auto& [position, chunk] : definition_chunks_) {
      for_each_record(chunk.words, [&, offset = chunk.offset](const Record& record, size_t /*place*/) {
        if (!definitions.add(record)) trace_.notices.add(NoticeKind::kUnknownRecord, offset);
      });
    }
  }

  Input& input_;
  const FileHeader& header_;
  const ReadOptions& options_;
  Trace trace_;
  EventReader events_;
  uint64_t offset_ = 0;
  std::vector<Word> words_;
  std::map<uint64_t, DefinitionChunk> definition_chunks_;  ///< By position.
};

}  // namespace
}  // namespace pks

Trace read_capture(Input& input, const ReadOptions& options) {
  constexpr int kMostAttempts = 20;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    const pks::FileHeader header = pks::read_header(input);
    Trace trace = pks::CaptureReader(input, header, options).read();
    if (pks::read_header(input).first_generation == header.first_generation) return trace;
  }
  throw Error("the program drops this capture's oldest events faster than they can be read; pause it with kill -STOP");
}

}  // namespace peakscope
