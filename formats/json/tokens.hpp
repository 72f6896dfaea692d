#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/json/numbers.hpp"
#include "formats/json/text.hpp"

namespace peakscope::json {

/// Text that can be scanned a word at a time, because zeros follow it.
class PaddedText {
 public:
  PaddedText() : PaddedText("") {}
  explicit PaddedText(std::string_view text) { append(text); }

  /// Leaves any new bytes for the caller to fill.
  void resize(size_t size);
  void append(std::string_view text) {
    resize(size_ + text.size());
    text.copy(&bytes_[size_ - text.size()], text.size());
  }
  void clear() { resize(0); }
  char* data() { return bytes_.data(); }
  size_t size() const { return size_; }
  std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  static constexpr size_t kPadding = 64;
  std::vector<char> bytes_;
  size_t size_ = 0;
};

/// The text is not valid JSON. The caller turns to the repairer, which says what is wrong.
struct Malformed : std::exception {};

/// Walks JSON text by simdjson's index of its tokens, and checks the grammar of all that it passes.
/// Values come back as their source text, so numbers keep every digit.
class Tokens {
 public:
  Tokens(const char* text, const uint32_t* positions) : text_(text), next_(positions) {}

  /// The zero that follows the text, at the end.
  char peek() const { return text_[*next_]; }
  size_t position() const { return *next_; }
  /// The text from `start` to the end of the bracket just taken.
  std::string_view since(size_t start) const { return {text_ + start, next_[-1] + 1 - start}; }

  bool take_if(char token) {
    if (peek() != token) return false;
    ++next_;
    return true;
  }
  void take(char token) {
    if (!take_if(token)) fail();
  }

  [[gnu::always_inline]] std::string_view take_value() {
    const char first = peek();
    if (first == '"') return take_string();
    if (first != '{' && first != '[') return take_scalar();
    const size_t start = position();
    next_ = skip_container(*this, 0);
    return since(start);
  }

  /// Calls `on_member(key)` for each member of an object. It must take the value.
  template <typename OnMember>
  [[gnu::always_inline]] void take_object(OnMember on_member) {
    take('{');
    if (take_if('}')) return;
    do {
      if (peek() != '"') fail();
      const std::string_view key = take_string();
      take(':');
      on_member(std::string_view(key.data() + 1, key.size() - 2));
    } while (take_if(','));
    take('}');
  }

  /// Calls `on_element()` for each element of an array. It must take the value.
  template <typename OnElement>
  void take_array(OnElement on_element) {
    take('[');
    if (take_if(']')) return;
    do on_element();
    while (take_if(','));
    take(']');
  }

 private:
  [[noreturn]] static void fail();
  /// Takes a copy, so that the caller's cursor can stay in registers.
  static const uint32_t* skip_container(Tokens tokens, size_t depth);

  std::string_view take_string() {
    const char* start = text_ + *next_++;
    const char* last = text_ + *next_ - 1;
    while (*last != '"') --last;
    return {start, static_cast<size_t>(last - start) + 1};
  }

  [[gnu::always_inline]] std::string_view take_scalar() {
    const char* start = text_ + *next_;
    const char* end = skip_scalar(start);
    if (end == nullptr || (end != text_ + *++next_ && !is_space(*end))) fail();
    return {start, static_cast<size_t>(end - start)};
  }

  const char* text_;
  const uint32_t* next_;
};

/// Finds the tokens of a text with simdjson's first stage, which also checks strings and UTF-8.
class Tokenizer {
 public:
  Tokenizer();
  Tokenizer(const Tokenizer&) = delete;
  Tokenizer& operator=(const Tokenizer&) = delete;
  ~Tokenizer();

  /// The result lasts until the next call or a change of `text`. Throws Malformed.
  Tokens index(const PaddedText& text);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

/// Calls `on_member(key, value)` for each member, if the valid JSON in `value` is an object. Not for hot paths.
void for_each_member(std::string_view value, const std::function<void(std::string_view, std::string_view)>& on_member);

/// Calls `on_element(value)` for each element, if the valid JSON in `value` is an array. Not for hot paths.
void for_each_element(std::string_view value, const std::function<void(std::string_view)>& on_element);

}  // namespace peakscope::json
