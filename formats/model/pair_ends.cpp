#include <absl/container/flat_hash_map.h>

#include "formats/model/adaptive_sort.hpp"
#include "formats/model/finish.hpp"

namespace peakscope {
namespace {

/// The spans that await an end, latest first, both by name and under the empty name, which matches any.
class OpenSpans {
 public:
  void open(Span& span, StringId name) {
    const int64_t link = key_link(span);
    by_name_[{link, StringId::kEmpty}].push_back({&span, name});
    if (name != StringId::kEmpty) by_name_[{link, name}].push_back({&span, name});
  }

  bool close(const SpanEnd& end) {
    const auto found = by_name_.find({end.link, end.name});
    if (found == by_name_.end()) return false;
    const Entry latest = found->second.back();
    latest.span->end = end.time;
    latest.span->unfinished = false;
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

  void forget_closed(const Key& key) {
    const auto found = by_name_.find(key);
    if (found == by_name_.end()) return;
    std::vector<Entry>& entries = found->second;
    while (!entries.empty() && entries.back().span->end != kAwaitsEnd) entries.pop_back();
    if (entries.empty()) by_name_.erase(found);
  }

  bool match_links_;
  absl::flat_hash_map<Key, std::vector<Entry>> by_name_;
};

}  // namespace

void pair_ends(Trace& trace, Track& track, Column<SpanEnd> ends) {
  adaptive_sort(track.spans, [](const Span& left, const Span& right) { return left.start < right.start; });
  sort_by_time(ends);
  OpenSpans open(track.kind == TrackKind::kAsync);
  Span* next = track.spans.begin();
  for (const SpanEnd& end : ends) {
    for (; next != track.spans.end() && std::pair(next->start, next->offset) < std::pair(end.time, end.offset);
         ++next) {
      if (next->end == kAwaitsEnd) open.open(*next, trace.label(*next).name);
    }
    if (!open.close(end)) trace.notices.add(NoticeKind::kOrphanEnd, end.offset);
  }
  for (Span& span : track.spans) {
    if (span.end != kAwaitsEnd) continue;
    span.end = span.start;
    trace.has_unfinished_spans = true;
  }
}

}  // namespace peakscope
