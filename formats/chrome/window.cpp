#include "formats/chrome/window.hpp"

#include <algorithm>
#include <array>

#include "formats/json/repair.hpp"

namespace peakscope::chrome {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kSpace = " \n\t\r";

size_t skip_space(std::string_view text, size_t at) {
  while (at < text.size() && json::is_space(text[at])) ++at;
  return at;
}

bool follows_an_object(std::string_view text, size_t brace) {
  const size_t comma = text.substr(0, brace).find_last_not_of(kSpace);
  if (comma == kNowhere || text[comma] != ',') return false;
  const size_t closer = text.substr(0, comma).find_last_not_of(kSpace);
  return closer != kNowhere && text[closer] == '}';
}

bool opens_with_event_key(std::string_view text, size_t brace) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {R"("ph")", R"("name")", R"("cat")", R"("pid")", R"("tid")", R"("ts")", R"("args")"});
  const std::string_view members = text.substr(skip_space(text, brace + 1));
  return std::ranges::any_of(kKeys, [&](std::string_view key) { return members.starts_with(key); });
}

/// Where to go on after text that makes no sense: the next likely event.
size_t find_next_event_start(std::string_view text, size_t at) {
  for (at = text.find('{', at); at != kNowhere; at = text.find('{', at + 1)) {
    if (opens_with_event_key(text, at)) return at;
  }
  return kNowhere;
}

}  // namespace

size_t guess_last_event_start(std::string_view text) {
  constexpr int kMostTries = 64;
  size_t any_object = kNowhere;
  size_t brace = text.size();
  for (int tries = 0; tries < kMostTries || any_object == kNowhere; ++tries) {
    brace = text.substr(0, brace).rfind('{');
    if (brace == kNowhere) break;
    if (!follows_an_object(text, brace)) continue;
    if (opens_with_event_key(text, brace)) return brace;
    if (any_object == kNowhere) any_object = brace;
  }
  return any_object;
}

void Window::parse() {
  try {
    try {
      result = {.consumed = text.size()};
      parse_valid(text, false);
    } catch (const json::Malformed&) {
      result = {};
      repair();
      parse_valid(repaired_, true);
    }
  } catch (...) {
    result.error = std::current_exception();
  }
}

/// The fast path: nothing but valid events, each followed by a comma.
void Window::parse_valid(const json::PaddedText& events, bool is_repaired) {
  thread_local json::Tokenizer tokenizer;
  batch->clear();
  if (events.size() == 0) return;
  json::Tokens tokens = tokenizer.index(events);
  Event event;
  for (result.events = 0; tokens.position() < events.size(); ++result.events) {
    const size_t start = tokens.position();
    parse_event(tokens, event);
    tokens.take(',');
    event.offset = is_repaired ? repaired_offsets_[result.events] : offset + start;
    batch->add(event);
  }
}

/// Moves past what follows an event. Returns false if the text ends before that is known.
bool Window::take_separator(size_t& at) {
  const std::string_view view = text.view();
  at = skip_space(view, at);
  if (at == view.size()) return is_final;
  result.closes_array = view[at] == ']';
  if (view[at] == ',' || view[at] == ']') {
    ++at;
  } else if (view[at] == '{') {
    result.notices.add(NoticeKind::kPunctuation, offset + at);
  }
  return true;
}

/// The slow path: copies every complete event to `repaired_` in the form that the fast path takes.
void Window::repair() {
  using Outcome = json::Repairer::Outcome;
  const std::string_view view = text.view();
  json::Repairer repairer(text, offset, is_final);
  repaired_.clear();
  repaired_offsets_.clear();
  size_t& at = result.consumed;
  while (!result.closes_array && (at = skip_space(view, at)) < view.size()) {
    if (view[at] == ']' || view[at] == ',') {
      result.closes_array = result.closes_after_comma = view[at] == ']';
      if (view[at] == ',') result.notices.add(NoticeKind::kPunctuation, offset + at);
      ++at;
      continue;
    }
    const Outcome outcome = view[at] == '{' ? repairer.read_object(at) : Outcome::kUnreadable;
    size_t next = std::max(repairer.position(), at + 1);
    if (outcome == Outcome::kIncomplete) return;
    if (outcome == Outcome::kComplete) {
      if (!take_separator(next)) return;
      repairer.deliver(repaired_, result.notices);
      repaired_.append(",");
      repaired_offsets_.push_back(offset + at);
    } else {
      next = find_next_event_start(view, next);
      if (next == kNowhere) return;
      result.notices.add(NoticeKind::kUnreadableText, offset + at);
    }
    at = next;
  }
}

}  // namespace peakscope::chrome
