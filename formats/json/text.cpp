#include "formats/json/text.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <charconv>

namespace peakscope::json {
namespace {

constexpr std::string_view kEscapeLetters = "\"\\/bfnrt";
constexpr std::string_view kEscapedCharacters = "\"\\/\b\f\n\r\t";
constexpr size_t kUnicodeEscapeLength = 6;

/// The code unit of the \uXXXX escape that `text` starts with, or -1.
int32_t code_unit(std::string_view text) {
  if (text.size() < kUnicodeEscapeLength || !text.starts_with("\\u")) return -1;
  uint16_t unit = 0;
  const char* end = &text[kUnicodeEscapeLength - 1] + 1;
  return std::from_chars(&text[2], end, unit, 16).ptr == end ? unit : -1;
}

void append_utf8(std::string& out, int32_t code) {
  const int followers =
      static_cast<int>(code >= 0x80) + static_cast<int>(code >= 0x800) + static_cast<int>(code >= 0x10000);
  const int lead = followers == 0 ? 0 : 0xFF80 >> followers;
  out += static_cast<char>(lead | (code >> (6 * followers)));
  for (int left = followers - 1; left >= 0; --left) out += static_cast<char>(0x80 | ((code >> (6 * left)) & 0x3F));
}

/// Appends the character of the \u escape, or pair of them, at the front of `text`. Returns the length used.
size_t append_unicode_escape(std::string& out, std::string_view text) {
  const int32_t first = code_unit(text);
  const int32_t second = code_unit(text.substr(kUnicodeEscapeLength));
  if ((first & 0xFC00) == 0xD800 && (second & 0xFC00) == 0xDC00) {
    append_utf8(out, 0x10000 + ((first & 0x3FF) << 10) + (second & 0x3FF));
    return 2 * kUnicodeEscapeLength;
  }
  append_utf8(out, (first & 0xF800) == 0xD800 ? 0xFFFD : first);
  return kUnicodeEscapeLength;
}

}  // namespace

size_t find_invalid_escape(std::string_view text) {
  for (size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2)) {
    const bool is_short_escape = at + 1 < text.size() && kEscapeLetters.find(text[at + 1]) != std::string_view::npos;
    if (!is_short_escape && code_unit(text.substr(at)) < 0) return at;
  }
  return std::string_view::npos;
}

size_t utf8_length(std::string_view text) {
  const auto length = static_cast<size_t>(std::countl_one(static_cast<unsigned char>(text.front())));
  if (length == 0) return 1;
  return length <= text.size() && simdjson::validate_utf8(text.substr(0, length)) ? length : 0;
}

std::string decode(std::string_view value) {
  if (!value.starts_with('"')) return std::string(value);
  std::string_view rest = unquoted(value);
  std::string text;
  for (size_t escape = rest.find('\\'); escape != std::string_view::npos; escape = rest.find('\\')) {
    text += rest.substr(0, escape);
    rest.remove_prefix(escape);
    if (rest[1] == 'u') {
      rest.remove_prefix(append_unicode_escape(text, rest));
    } else {
      text += kEscapedCharacters[kEscapeLetters.find(rest[1])];
      rest.remove_prefix(2);
    }
  }
  return text += rest;
}

void append_escaped(std::string& out, std::string_view text) {
  while (!text.empty()) {
    const char first = text.front();
    const size_t length = utf8_length(text);
    if (length == 0) {
      out += kReplacementCharacter;
    } else if (length > 1) {
      out += text.substr(0, length);
    } else if (first == '"' || first == '\\') {
      out += {'\\', first};
    } else if (first < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(first));
    } else {
      out += first;
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  append_escaped(quoted, text);
  return quoted += '"';
}

void append_minified(std::string& out, std::string_view json) {
  if (json.empty()) return;
  const size_t old_size = out.size();
  out.resize(old_size + json.size() + simdjson::SIMDJSON_PADDING);
  size_t written = 0;
  if (simdjson::minify(json.data(), json.size(), &out[old_size], written) != simdjson::SUCCESS) {
    throw std::logic_error("only valid JSON can be minified");
  }
  out.resize(old_size + written);
}

}  // namespace peakscope::json
