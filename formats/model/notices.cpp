#include "formats/model/notices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "formats/pks/layout.hpp"

namespace peakscope {
namespace {

enum class Weight : uint8_t { kDamage, kAffectsResults, kRemark };
using enum Weight;

struct Wording {
  std::string_view id;
  Weight weight;
  std::string_view fault;
  std::string_view treatment;
  bool has_place = true;
};

constexpr std::string_view kNoCuda = "CUDA was not recorded";

// In the order of NoticeKind.
constexpr auto kWordings = std::to_array<Wording>({
    {"truncated", kDamage, "the file is truncated", "every complete event is kept"},
    {"corrupt_compression", kDamage, "the compressed data is corrupt", "what could be decompressed is kept"},
    {"unescaped_quote", kDamage, "strings with unescaped quotes", "repaired"},
    {"invalid_escape", kDamage, "strings with unescaped backslashes", "repaired"},
    {"control_character", kDamage, "strings with raw control characters", "repaired"},
    {"invalid_utf8", kDamage, "strings with invalid UTF-8", "repaired with U+FFFD"},
    {"empty_value", kDamage, "keys without a value", "repaired with null"},
    {"bare_word", kDamage, "words or numbers that JSON lacks", "repaired"},
    {"punctuation", kDamage, "missing or extra commas", "repaired"},
    {"byte_order_mark", kDamage, "a byte-order mark", "repaired by skipping it"},
    {"broken_header", kDamage, "unreadable fields around the events", "repaired by skipping them"},
    {"unreadable_text", kDamage, "stretches of text that are no event", "repaired by skipping them"},
    {"text_before_trace", kDamage, "text before the start of the trace", "ignored"},
    {"text_after_trace", kDamage, "text after the end of the trace", "ignored"},
    {"events_after_end", kDamage, "events after the end of the trace", "repaired by joining them to it"},
    {"unusable_time", kAffectsResults, "events without a usable timestamp", "left out"},
    {"unusable_record", kAffectsResults, "memory records without a usable size", "left out"},
    {"impossible_duration", kAffectsResults, "spans with an impossible duration", "given no length"},
    {"zero_timestamp", kAffectsResults, "events with a zero timestamp", "left out of the time range"},
    {"far_timestamp", kAffectsResults, "events with a timestamp far from the rest", "left out of the time range"},
    {"kernel_before_launch", kRemark, "kernels that start before their launch", "the clocks disagree"},
    {"launch_without_kernel", kRemark, "launches without a kernel", "their GPU work was not recorded"},
    {"unfinished_span", kAffectsResults, "unfinished spans", "they end with the trace"},
    {"orphan_end", kAffectsResults, "ends without a beginning", "left out"},
    {"unmodelled_phase", kRemark, "events of other phases, such as samples and objects", "only convert keeps them"},
    {"other_device_memory", kAffectsResults, "memory records of a device type that is not CPU or GPU", "left out"},
    {"unknown_name", kRemark, "names that PyTorch replaced with \"unknown\"", "it does so for tabs and non-ASCII text"},
    {"history_missing", kAffectsResults, "devices without allocation history",
     "only the final state is shown; call torch.cuda.memory._record_memory_history() first"},
    {"not_closed", kAffectsResults, "the program was killed, left by _exit or exec, or still runs",
     "all that it recorded is here", false},
    {"lost_events", kAffectsResults, "events that could not be recorded",
     "the file had stopped growing, or a signal handler interrupted the recorder", false},
    {"oldest_events_dropped", kAffectsResults, "the size limit was reached",
     "the oldest events are gone; what was open or alive then starts with the trace", false},
    {"symbols_missing", kAffectsResults, "programs or libraries that have changed or gone",
     "their frames are shown as addresses", false},
    {"unknown_record", kRemark, "chunks or records of a later version", "skipped"},
    {"cuda_dropped", kAffectsResults, "CUDA records that CUPTI dropped", "at least so many are missing", false},
    {"cuda_untimed", kAffectsResults, "CUDA records without a time", "left out", false},
    {"cuda_not_built", kAffectsResults, kNoCuda, pks::kCudaStatusTexts[1], false},
    {"cuda_no_driver", kAffectsResults, kNoCuda, pks::kCudaStatusTexts[2], false},
    {"cuda_no_cupti", kAffectsResults, kNoCuda, pks::kCudaStatusTexts[3], false},
    {"cuda_other_profiler", kAffectsResults, kNoCuda, pks::kCudaStatusTexts[4], false},
    {"cuda_refused", kAffectsResults, kNoCuda, pks::kCudaStatusTexts[5], false},
});
static_assert(kWordings.size() == static_cast<size_t>(NoticeKind::kCount));

const Wording& wording(NoticeKind kind) { return kWordings[static_cast<size_t>(kind)]; }

}  // namespace

std::string_view Notice::id() const { return wording(kind).id; }
std::string_view Notice::fault() const { return wording(kind).fault; }
bool Notice::is_damage() const { return wording(kind).weight == kDamage; }
bool Notice::affects_results() const { return wording(kind).weight != kRemark; }

std::string Notice::message() const {
  if (!wording(kind).has_place)
    return fmt::format("{}{}: {}", fault(), count > 1 ? fmt::format(" ({})", count) : "", wording(kind).treatment);
  const std::string place = count == 1 ? fmt::format("1, at byte {}", first_offset)
                                       : fmt::format("{}, first at byte {}", count, first_offset);
  return fmt::format("{} ({}): {}", fault(), place, wording(kind).treatment);
}

void Notices::add(NoticeKind kind, uint64_t offset, uint64_t count) {
  if (count == 0) return;
  Notice& notice = by_kind_[static_cast<size_t>(kind)];
  notice.kind = kind;
  notice.first_offset = notice.count == 0 ? offset : std::min(offset, notice.first_offset);
  notice.count += count;
}

void Notices::add(const Notices& other) {
  for (const Notice& notice : other.by_kind_) add(notice.kind, notice.first_offset, notice.count);
}

std::vector<Notice> Notices::list() const {
  std::vector<Notice> found;
  std::ranges::copy_if(by_kind_, std::back_inserter(found), [](const Notice& notice) { return notice.count > 0; });
  return found;
}

}  // namespace peakscope
