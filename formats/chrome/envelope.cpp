#include "formats/chrome/envelope.hpp"

#include <fmt/format.h>

#include "formats/chrome/window.hpp"
#include "formats/json/repair.hpp"
#include "formats/model/error.hpp"
#include "formats/read_options.hpp"

namespace peakscope::chrome {
namespace {

using json::kSpace;
using Sequel = json::Repairer::Sequel;
constexpr std::string_view kEventsKey = "traceEvents";

struct FieldsRead {
  Outcome outcome;
  size_t length;
};

/// Adds the fields of the object at the start of `text` to the envelope, if it is complete.
FieldsRead read_fields(std::string_view text, uint64_t offset, Envelope& envelope, Notices& notices) {
  const json::PaddedText padded(text);
  json::Repairer repairer(padded, offset, true);
  const Outcome outcome = repairer.read_object(0, Sequel::kAnyText);
  if (outcome == Outcome::kComplete) {
    json::PaddedText valid;
    repairer.deliver(valid, notices);
    json::for_each_member(valid.view(), [&](std::string_view key, std::string_view value) {
      if (key == kEventsKey && value != "[]") notices.add(NoticeKind::kTextAfterTrace, offset);
      if (key != kEventsKey) envelope.fields.push_back({std::string(key), std::string(value)});
    });
  }
  return {outcome, repairer.position()};
}

/// The start of a file, read as far as it is looked at.
class Head {
 public:
  explicit Head(Input& input) : stream_(input.open_at(0)) { grow(); }

  size_t skip_space(size_t at) {
    while (text_.find_first_not_of(kSpace, at) == kNowhere && grow()) {
    }
    return std::min(text_.find_first_not_of(kSpace, at), text_.size());
  }

  /// The position just past the next `"traceEvents": [`. A plain search, because quotes before it may be broken.
  size_t find_events(size_t from) {
    const std::string key = json::quote(kEventsKey);
    for (;;) {
      const size_t found = text_.find(key, from);
      if (found == kNowhere) {
        if (!grow()) return kNowhere;
        continue;
      }
      from = skip_space(found + key.size());
      if (text_[from] != ':' || (found > 0 && text_[found - 1] == '\\')) continue;
      from = skip_space(from + 1);
      if (text_[from] == '[') return from + 1;
    }
  }

  /// The rest of the line. Empty if it is too long to be a log's, or is the file's last.
  std::string_view line_at(size_t at) {
    constexpr size_t kLongestLine = size_t{64} << 10;
    while (text_.find('\n', at) == kNowhere && text_.size() - at < kLongestLine && grow()) {
    }
    const size_t end = text_.find('\n', at);
    return end == kNowhere ? "" : std::string_view(text_).substr(at, end - at);
  }

  const std::string& text() const { return text_; }
  bool is_cut() const { return stream_->end() != StreamEnd::kClean; }

 private:
  bool grow() {
    constexpr size_t kFirstRead = 4096;
    return text_.size() < kLargestEvent && stream_->append_to(text_, std::max(text_.size(), kFirstRead));
  }

  std::unique_ptr<Stream> stream_;
  std::string text_;
};

bool is_event(std::string_view text, size_t start) {
  Envelope members;
  Notices ignored;
  if (!opens_with_event_key(text, start) || text.find(kEventsKey) != kNowhere) return false;
  read_fields(text.substr(start), 0, members, ignored);
  return std::ranges::find(members.fields, "ph", &Envelope::Field::key) != members.fields.end();
}

bool opens_array(Head& head, size_t at) {
  const size_t first_event = head.skip_space(at + 1);
  const char opener = head.text()[first_event];
  return head.text()[at] == '[' && (opener == '{' || opener == ']' || opener == ',' || opener == '\0');
}

/// A logger may write JSON or a Python dict too, but closes it on the same line.
bool is_log_line(Head& head, size_t at) {
  const bool opens_json = head.text()[at] == '{' || opens_array(head, at);
  const std::string_view line = head.line_at(at);
  const auto count = [&](char bracket) { return std::ranges::count(line, bracket); };
  if (line.empty() || line.find(json::quote(kEventsKey)) != kNowhere) return false;
  return !opens_json || (count('{') + count('[') == count('}') + count(']') && line.find(R"("ph")") == kNowhere);
}

/// A redirected output may begin with lines of a log. Returns where a trace follows those, or else `start`.
size_t skip_log(Head& head, size_t start) {
  constexpr size_t kLongestLog = size_t{4} << 20;
  size_t at = start;
  while (at - start < kLongestLog && is_log_line(head, at)) at = head.skip_space(at + head.line_at(at).size());
  if (at == start) return start;
  if (head.text()[at] == '{') return head.find_events(at) == kNowhere ? start : at;
  const size_t first_event = head.skip_space(at + 1);
  return head.text()[at] == '[' && opens_with_event_key(head.text(), first_event) ? at : start;
}

/// Stands in for the header and the events.
std::string stand_in() { return fmt::format(R"({{"{}":[])", kEventsKey); }

[[noreturn]] void refuse_object(const Head& head, size_t start) {
  if (head.text().size() >= kLargestEvent) {
    throw Error(fmt::format("not a trace: no traceEvents array in the first {} MiB", kLargestEvent >> 20));
  }
  const json::PaddedText text(head.text());
  if (json::Repairer(text, 0, true).read_object(start) == Outcome::kIncomplete) {
    throw Error(fmt::format("the file is truncated at byte {}, before any traceEvents", text.size()));
  }
  throw Error("not a trace: this JSON has no traceEvents array");
}

void read_object_header(Head& head, size_t start, Envelope& envelope, Notices& notices) {
  constexpr int kMostCandidates = 8;
  const size_t first = head.find_events(start);
  if (first == kNowhere) refuse_object(head, start);
  // A candidate that leaves the object open is a key of some nested object.
  size_t candidate = first;
  for (int tries = 0; tries < kMostCandidates && candidate != kNowhere; ++tries) {
    const std::string closed = head.text().substr(start, candidate - start) + "]}";
    Envelope found{.events_offset = candidate};
    const auto [outcome, length] = read_fields(closed, start, found, notices);
    if (outcome == Outcome::kComplete && length == closed.size()) {
      envelope = std::move(found);
      return;
    }
    if (outcome != Outcome::kIncomplete) break;
    candidate = head.find_events(candidate);
  }
  envelope.events_offset = first;
  notices.add(NoticeKind::kBrokenHeader, start);
}

}  // namespace

Envelope read_header(Input& input, Notices& notices) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  Head head(input);
  const bool has_mark = head.text().starts_with(kByteOrderMark);
  if (has_mark) notices.add(NoticeKind::kByteOrderMark, 0);
  const size_t start = head.skip_space(has_mark ? kByteOrderMark.size() : 0);
  if (start >= kLargestEvent) throw Error("not a trace: it holds only white space");
  if (start == head.text().size()) {
    throw Error(head.is_cut() ? "the compressed data is truncated or corrupt at its start" : "the file is empty");
  }
  if (is_event(head.text(), start)) return {.is_bare_array = true, .events_offset = start};  // One on each line.
  const size_t opening = skip_log(head, start);
  if (opening != start) notices.add(NoticeKind::kTextBeforeTrace, start);
  if (head.text()[opening] == '{') {
    Envelope envelope;
    read_object_header(head, opening, envelope, notices);
    return envelope;
  }
  if (!opens_array(head, opening))
    throw Error("not a trace: expected Chrome trace JSON, a capture or a PyTorch memory snapshot");
  return {.is_bare_array = true, .events_offset = opening + 1};
}

size_t find_next_trace(std::string_view text, const Envelope& envelope) {
  const std::string key = json::quote(kEventsKey);
  if (text.find(key) == kNowhere) return kNowhere;
  size_t end = 0;
  if (!envelope.is_bare_array) {
    const json::PaddedText trailer(stand_in() + std::string(text));
    json::Repairer repairer(trailer, 0, true);
    if (repairer.read_object(0, Sequel::kAnyText) != Outcome::kComplete) return kNowhere;
    end = repairer.position() - stand_in().size();
  }
  const size_t found = text.find(key, end);
  const size_t bracket = found == kNowhere ? found : text.find_first_not_of(" \n\t\r:", found + key.size());
  return bracket != kNowhere && text[bracket] == '[' ? bracket + 1 : kNowhere;
}

void read_trailer(std::string_view text, uint64_t offset, Envelope& envelope, Notices& notices) {
  size_t used = 0;
  if (!envelope.is_bare_array) {
    const std::string opening = stand_in();
    const auto [outcome, length] = read_fields(opening + std::string(text), offset - opening.size(), envelope, notices);
    if (outcome != Outcome::kComplete) {
      const bool is_cut = outcome == Outcome::kIncomplete;
      notices.add(is_cut ? NoticeKind::kTruncated : NoticeKind::kBrokenHeader, offset + (is_cut ? text.size() : 0));
      return;
    }
    used = length - opening.size();
  }
  // A zero pads, and Ctrl-Z ends, files from some older tools.
  const size_t extra = text.find_first_not_of(std::string(kSpace) + '\0' + '\x1A', used);
  if (extra != kNowhere) notices.add(NoticeKind::kTextAfterTrace, offset + extra);
}

}  // namespace peakscope::chrome
