#include "formats/json/repair.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>
#include <utility>

#include "formats/model/error.hpp"
#include "formats/read_options.hpp"

namespace peakscope::json {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";

/// Skips printable ASCII other than quotes and backslashes. The padding's zeros stop it.
const char* skip_plain_characters(const char* text) {
  using detail::kEachByte;
  for (;; text += 8) {
    uint64_t word = 0;
    std::memcpy(&word, text, sizeof word);
    const uint64_t quotes = (word ^ ('"' * kEachByte)) - kEachByte;
    const uint64_t backslashes = (word ^ ('\\' * kEachByte)) - kEachByte;
    const uint64_t others = (quotes | backslashes | (word - (' ' * kEachByte)) | word) & (0x80 * kEachByte);
    if (others != 0) return text + (std::countr_zero(others) / 8);
  }
}

/// What is wrong with a character inside a string, given its first byte and its length as UTF-8.
std::optional<NoticeKind> fault_of(char first, size_t length) {
  if (length == 0) return NoticeKind::kInvalidUtf8;
  if (first == '"') return NoticeKind::kUnescapedQuote;
  if (length == 1 && first < ' ') return NoticeKind::kControlCharacter;
  return std::nullopt;
}

/// The nearest JSON for a word such as `True`, `1.` or `N/A`.
std::string json_for_word(std::string_view word) {
  if (word == "True") return "true";
  if (word == "False") return "false";
  if (word == "None") return "null";
  if (word.size() > 1 && word.front() == '\'' && word.back() == '\'') return quote(word.substr(1, word.size() - 2));
  if (!parse_integer(word)) return quote(word);
  const bool negative = word.starts_with('-');
  word.remove_prefix(std::min(word.find_first_not_of("+-0"), word.size()));
  std::string number(word);
  if (word.empty() || !detail::is_digit(word.front())) number.insert(0, 1, '0');
  if (const size_t point = number.find('.'); point != kNowhere && !detail::is_digit(number[point + 1])) {
    number.insert(point + 1, 1, '0');
  }
  return negative ? '-' + number : number;
}

}  // namespace

bool follows_an_object(std::string_view text, size_t brace) {
  const size_t comma = text.substr(0, brace).find_last_not_of(kSpace);
  if (text[brace] != '{' || comma == kNowhere || text[comma] != ',') return false;
  const size_t closer = text.substr(0, comma).find_last_not_of(kSpace);
  return closer != kNowhere && text[closer] == '}';
}

Repairer::Outcome Repairer::read_object(size_t start, Sequel sequel) {
  sequel_ = sequel;
  start_ = at_ = start;
  saw_end_of_text_ = false;
  edits_.clear();
  faults_.clear();
  const bool complete = read_container(0);
  if (saw_end_of_text_ && (!is_final_ || !complete)) return Outcome::kIncomplete;
  return complete ? Outcome::kComplete : Outcome::kUnreadable;
}

void Repairer::deliver(PaddedText& out, Notices& notices) const {
  size_t copied = start_;
  for (const Edit& edit : edits_) {
    out.append(text_.substr(copied, edit.from - copied));
    out.append(edit.replacement);
    copied = edit.to;
  }
  out.append(text_.substr(copied, at_ - copied));
  for (const auto& [kind, at] : faults_) notices.add(kind, offset_ + at);
}

inline char Repairer::look(size_t& at) {
  const char* next = text_.begin() + at;
  while (is_space(*next)) ++next;
  at = static_cast<size_t>(next - text_.begin());
  if (at >= text_.size()) [[unlikely]]
    saw_end_of_text_ = true;
  return *next;
}

bool Repairer::read_container(size_t depth) {
  if (depth >= kDeepestNesting) {
    throw Error(fmt::format("values are nested more than {} deep at byte {}", kDeepestNesting, offset_ + at_));
  }
  const bool is_object = text_[at_++] == '{';
  const char closer = is_object ? '}' : ']';
  for (bool is_first = true;; is_first = false) {
    const size_t gap = at_;
    size_t commas = 0;
    for (; look(at_) == ','; ++at_) ++commas;
    const bool closes = look(at_) == closer;
    if (const size_t wanted = is_first || closes ? 0 : 1; commas != wanted) {
      edits_.push_back({gap, at_, std::string(wanted, ',')});
      note(NoticeKind::kPunctuation, gap);
    }
    if (closes) break;
    if (is_object && !read_key()) return false;
    if (!read_value(is_object ? Place::kMember : Place::kElement, depth)) return false;
  }
  ++at_;
  return true;
}

/// The end of a key without quotes, or with single ones, that starts at `at`. Nowhere if there is none.
size_t Repairer::find_bare_key_end(size_t at) {
  const size_t start = at;
  while (std::isalnum(static_cast<unsigned char>(text_.begin()[at])) != 0 || text_.begin()[at] == '_' ||
         text_.begin()[at] == '\'')
    ++at;
  size_t colon = at;
  return look(colon) == ':' && at > start ? at : kNowhere;
}

/// Whether an object can go on at `at`, after its opening brace or a comma.
inline bool Repairer::continues_object(size_t at) {
  const char next = look(at);
  return next == '"' || next == '}' || next == ',' || next == '{' || find_bare_key_end(at) != kNowhere;
}

inline bool Repairer::read_key() {
  if (look(at_) == '"') {
    if (!read_string(Place::kKey)) return false;
  } else {
    const size_t end = find_bare_key_end(at_);
    if (end == kNowhere) return false;
    std::string key(text_.substr(at_, end - at_));
    std::erase(key, '\'');
    edits_.push_back({at_, end, quote(key)});
    note(NoticeKind::kBareWord, std::exchange(at_, end));
  }
  if (look(at_) != ':') return false;
  ++at_;
  return true;
}

inline bool Repairer::read_value(Place place, size_t depth) {
  depth_ = depth;
  const char first = look(at_);
  if (first == '"') return read_string(place);
  if (first == '[' || (first == '{' && continues_object(at_ + 1))) return read_container(depth + 1);
  if (const char* end = skip_scalar(text_.begin() + at_)) {
    auto after = static_cast<size_t>(end - text_.begin());
    const char next = look(after);
    if (next == '}' || next == ']' || (next == ',' && (place == Place::kElement || continues_object(after + 1)))) {
      at_ = static_cast<size_t>(end - text_.begin());
      return true;
    }
  }
  return read_bare_word(place);
}

/// The end of the brackets that open at `at`, or nowhere if they do not close soon and on this line.
size_t Repairer::find_brackets_end(size_t at) {
  constexpr size_t kLongest = 4096;
  std::string closers;
  for (const size_t limit = at + kLongest; at < limit; ++at) {
    saw_end_of_text_ |= at == text_.size();
    if (at == text_.size() || text_[at] == '\n') break;
    if (const size_t kind = kOpeners.find(text_[at]); kind != kNowhere) closers += kClosers[kind];
    if (kClosers.find(text_[at]) == kNowhere) continue;
    if (text_[at] != closers.back()) break;
    closers.pop_back();
    if (closers.empty()) return at + 1;
  }
  return kNowhere;
}

bool Repairer::read_bare_word(Place place) {
  size_t end = at_;
  while (end < text_.size()) {
    const char next = text_[end];
    // Python writes sets, tuples and calls such as tensor([2, 3], device="cuda"), all of which is the word.
    if (const size_t closed = kOpeners.find(next) == kNowhere ? kNowhere : find_brackets_end(end); closed != kNowhere) {
      end = closed;
      continue;
    }
    if (next == '"' || next == '\n' || next == '{' || next == '}' || next == ']') break;
    if (next == ',' && (place == Place::kElement || continues_object(end + 1))) break;
    ++end;
  }
  size_t after = end;
  look(after);
  while (end > at_ && is_space(text_[end - 1])) --end;
  const std::string_view word = text_.substr(at_, end - at_);
  if (word.empty() && place == Place::kElement) return false;
  if (skip_scalar(word.begin()) != word.end()) {
    edits_.push_back({at_, end, word.empty() ? "null" : json_for_word(word)});
    note(word.empty() ? NoticeKind::kEmptyValue : NoticeKind::kBareWord, at_);
  }
  at_ = end;
  return true;
}

bool Repairer::is_key(size_t at) {
  if (look(at) != '"') return false;
  for (++at; at < text_.size(); ++at) {
    at = static_cast<size_t>(skip_plain_characters(text_.begin() + at) - text_.begin());
    if (at == text_.size()) break;
    if (text_[at] == '"') return look(++at) == ':';
    if (text_[at] == '\\') ++at;
  }
  saw_end_of_text_ = true;
  return false;
}

/// Whether what follows a quote can follow a string in this place.
inline bool Repairer::ends_string(size_t quote, Place place) {
  size_t at = quote + 1;
  const char next = look(at);
  if (place == Place::kKey) return next == ':';
  if (next == ',') {
    ++at;
    return place == Place::kElement || look(at) == '}' || is_key(at);
  }
  if (next == '"') return place == Place::kMember && at > quote + 1 && is_key(at);  // A comma is missing.
  if (next != (place == Place::kMember ? '}' : ']')) return false;
  if (sequel_ == Sequel::kAnyText && depth_ == 0) return true;
  const char after = look(++at);
  return after == ',' || after == '}' || after == ']' || after == '{' || after == '\0';
}

inline bool Repairer::read_string(Place place) {
  const auto end = static_cast<size_t>(skip_plain_characters(text_.begin() + at_ + 1) - text_.begin());
  if (end == text_.size() || text_[end] != '"' || !ends_string(end, place)) return read_damaged_string(place);
  at_ = end + 1;
  return true;
}

/// The closing quote of the string at `at_`. Once a quote has turned out to be part of the text, braces count too:
/// a name can hold a whole JSON object. If they do not balance soon, they were just characters.
size_t Repairer::find_string_end(Place place) {
  // Text that makes every string look far ahead gets a short leash, so that the work stays linear.
  constexpr size_t kMostPasses = 8;
  const size_t longest = scanned_ / kMostPasses > text_.size() ? 128 : size_t{64} << 10;
  size_t inside_braces = kNowhere;
  size_t escaped_end = kNowhere;
  bool has_inner_quote = false;
  bool may_be_unclosed = false;
  int phases = 0;
  int64_t braces = 0;
  for (size_t at = at_ + 1; at < text_.size(); ++at) {
    const char next = text_[at];
    ++scanned_;
    if (inside_braces != kNowhere &&
        (next == '\n' || at - inside_braces > longest || text_.substr(at).starts_with("\"ph\""))) {
      return inside_braces;
    }
    may_be_unclosed |= next == '\n' || (next == '}' && braces == 0);
    braces = std::max<int64_t>(0, braces + static_cast<int>(next == '{') - static_cast<int>(next == '}'));
    if (next == '\\' && ++at < text_.size()) {
      if (text_[at] == '"' && !has_inner_quote && ends_string(at, place)) escaped_end = at;
    } else if (next == '"' && ends_string(at, place)) {
      if (braces == 0 || !has_inner_quote) return at;
      inside_braces = std::min(inside_braces, at);
    } else if (next == '"') {
      if (escaped_end != kNowhere && !saw_end_of_text_) return escaped_end;  // A path that ends in a backslash.
      if (may_be_unclosed && follows_an_object(text_, text_.find_last_not_of(kSpace, at - 1)))
        return inside_braces;  // The string was never closed.
      // Nor does one hold two events. Without a bound, each broken event would be followed to the end of the text.
      phases += text_.substr(at).starts_with("\"ph\"") ? 1 : 0;
      if (phases > 1 || at - at_ > longest) return inside_braces;
      has_inner_quote = true;
    }
  }
  saw_end_of_text_ = true;
  // A valid string that is cut looks like such a path too, unless another backslash gives the path away.
  const bool is_path =
      escaped_end != kNowhere && find_invalid_escape(text_.substr(at_, escaped_end - 1 - at_)) != kNowhere;
  return is_path ? escaped_end : inside_braces;
}

bool Repairer::read_damaged_string(Place place) {
  const size_t end = find_string_end(place);
  if (end == kNowhere) return false;
  const size_t first = at_ + 1;
  const std::string_view inside = text_.substr(first, end - first);
  const size_t invalid_escape = find_invalid_escape(inside);
  if (invalid_escape != kNowhere) note(NoticeKind::kInvalidEscape, first + invalid_escape);

  const size_t old_faults = faults_.size();
  std::string repaired;
  for (size_t at = 0; at < inside.size();) {
    const std::string_view rest = inside.substr(at);
    const bool is_escape = rest.front() == '\\' && invalid_escape == kNowhere;
    const size_t length = is_escape ? 2 : utf8_length(rest);
    if (is_escape) {
      repaired += rest.substr(0, length);
    } else {
      append_escaped(repaired, rest.substr(0, std::max<size_t>(length, 1)));
      const std::optional<NoticeKind> fault = fault_of(rest.front(), length);
      const auto is_same = [&](const auto& noted) { return noted.first == fault; };
      if (fault && std::ranges::none_of(std::span(faults_).subspan(old_faults), is_same)) note(*fault, first + at);
    }
    at += std::max<size_t>(length, 1);
  }
  edits_.push_back({first, end, std::move(repaired)});
  at_ = end + 1;
  return true;
}

}  // namespace peakscope::json
