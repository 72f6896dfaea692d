#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace peakscope {

enum class NoticeKind : uint8_t {
  kTruncated,
  kCorruptCompression,
  kUnescapedQuote,
  kInvalidEscape,
  kControlCharacter,
  kInvalidUtf8,
  kEmptyValue,
  kBareWord,
  kPunctuation,
  kByteOrderMark,
  kBrokenHeader,
  kUnreadableText,
  kTextBeforeTrace,
  kTextAfterTrace,
  kEventsAfterEnd,
  kUnusableTime,
  kUnusableRecord,
  kImpossibleDuration,
  kZeroTimestamp,
  kFarTimestamp,
  kKernelBeforeLaunch,
  kLaunchWithoutKernel,
  kUnfinishedSpan,
  kOrphanEnd,
  kUnmodelledPhase,
  kOtherDeviceMemory,
  kUnknownName,
  kHistoryMissing,
  kNotClosed,
  kLostEvents,
  kOldestEventsDropped,
  kSymbolsMissing,
  kUnknownRecord,
  kCudaDropped,
  kCudaUntimed,
  kCudaNotBuilt,  ///< From here on in the order of pks::CudaStatus.
  kCudaNoDriver,
  kCudaNoCupti,
  kCudaOtherProfiler,
  kCudaRefused,
  kCount,
};

struct Notice {
  NoticeKind kind = NoticeKind::kTruncated;
  uint64_t count = 0;
  uint64_t first_offset = 0;  ///< In the decompressed text.

  std::string_view id() const;
  std::string message() const;
  /// What is wrong, in a few words.
  std::string_view fault() const;
  /// The file is not well formed, so a strict reading refuses it.
  bool is_damage() const;
  /// Figures may differ from what happened, so every command mentions it, not just `info`.
  bool affects_results() const;
  bool operator==(const Notice&) const = default;
};

/// Counts what a reader found wrong or odd, by kind.
class Notices {
 public:
  void add(NoticeKind kind, uint64_t offset, uint64_t count = 1);
  void add(const Notices& other);
  bool has(NoticeKind kind) const { return by_kind_[static_cast<size_t>(kind)].count > 0; }
  std::vector<Notice> list() const;
  bool operator==(const Notices&) const = default;

 private:
  std::array<Notice, static_cast<size_t>(NoticeKind::kCount)> by_kind_{};
};

}  // namespace peakscope
