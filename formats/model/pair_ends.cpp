#include <absl/container/flat_hash_map.h>
#include <tbb/combinable.h>
#include <tbb/parallel_for_each.h>

#include "formats/model/adaptive_sort.hpp"
#include "formats/model/finish.hpp"

namespace peakscope {
namespace {

/// The spans that await an end, latest first, both by name and under the empty name, which matches any.
class OpenSpans {
 public:
  void open(Span& span, StringId name) { latest_.push_back({&span, name}); }

  bool close(const SpanEnd& end) {
    if (!latest_.empty() && key_link(*latest_.back().span) == end.link &&
        (end.name == latest_.back().name || end.name == StringId::kEmpty)) {
      finish(*latest_.back().span, end);
      latest_.pop_back();
      return true;
    }
    for (const Entry& entry : latest_) {
      by_name_[{key_link(*entry.span), StringId::kEmpty}].push_back(entry);
      if (entry.name != StringId::kEmpty) by_name_[{key_link(*entry.span), entry.name}].push_back(entry);
    }
    latest_.clear();
    const auto found = by_name_.find({end.link, end.name});
    if (found == by_name_.end()) return false;
    const Entry latest = found->second.back();
    finish(*latest.span, end);
    forget_closed({end.link, latest.name});
    forget_closed({end.link, StringId::kEmpty});
    return true;
  }

  explicit OpenSpans(bool match_links) : match_links_(match_links) {}

 private:
  using Key = std::pair<int64_t, StringId>;
  struct Entry {
    Span* span;
    StringId name;
  };

  int64_t key_link(const Span& span) const { return match_links_ ? span.link : 0; }

  static void finish(Span& span, const SpanEnd& end) {
    span.end = end.time;
    span.unfinished = false;
  }

  void forget_closed(const Key& key) {
    const auto found = by_name_.find(key);
    if (found == by_name_.end()) return;
    std::vector<Entry>& entries = found->second;
    while (!entries.empty() && entries.back().span->end != kAwaitsEnd) entries.pop_back();
    if (entries.empty()) by_name_.erase(found);
  }

  bool match_links_;
  std::vector<Entry> latest_;  ///< Most ends close the latest span, so these are indexed only when one does not.
  absl::flat_hash_map<Key, std::vector<Entry>> by_name_;
};

struct Leftovers {
  Notices notices;
  bool has_unfinished_spans = false;
};

void pair_on_track(const Trace& trace, Track& track, Column<SpanEnd> ends, Leftovers& leftovers) {
  adaptive_sort(track.spans, [](const Span& left, const Span& right) { return left.start < right.start; });
  sort_by_time(ends);
  OpenSpans open(track.kind == TrackKind::kAsync);
  Span* next = track.spans.begin();
  for (const SpanEnd& end : ends) {
    for (; next != track.spans.end() && std::pair(next->start, next->offset) < std::pair(end.time, end.offset);
         ++next) {
      if (next->end == kAwaitsEnd) open.open(*next, trace.label(*next).name);
    }
    if (!open.close(end)) leftovers.notices.add(NoticeKind::kOrphanEnd, end.offset);
  }
  for (Span& span : track.spans) {
    if (span.end != kAwaitsEnd) continue;
    span.end = span.start;
    leftovers.has_unfinished_spans = true;
  }
}

}  // namespace

void pair_ends(Trace& trace, EndsByTrack ends) {
  tbb::combinable<Leftovers> all;
  tbb::parallel_for_each(
      ends, [&](auto& own) { pair_on_track(trace, trace.tracks[own.first], std::move(own.second), all.local()); });
  all.combine_each([&](const Leftovers& leftovers) {
    trace.notices.add(leftovers.notices);
    trace.has_unfinished_spans |= leftovers.has_unfinished_spans;
  });
}

}  // namespace peakscope
