#pragma once

#include <string>
#include <string_view>

namespace peakscope::json {

constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

constexpr std::string_view kSpace = " \n\t\r";
constexpr bool is_space(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

/// Drops the quotes of a string value; leaves other values as they are.
constexpr std::string_view unquoted(std::string_view value) {
  return value.size() >= 2 && value.front() == '"' ? value.substr(1, value.size() - 2) : value;
}

/// The position of the first backslash that starts no JSON escape, or npos.
size_t find_invalid_escape(std::string_view text);
/// The length of the character that `text` starts with, or 0 if that is not valid UTF-8.
size_t utf8_length(std::string_view text);

/// The text of a valid string value, or the source of any other value.
std::string decode(std::string_view value);
/// Appends `text` as the inside of a string. Invalid UTF-8 becomes U+FFFD.
void append_escaped(std::string& out, std::string_view text);
std::string quote(std::string_view text);
/// Appends valid JSON without the white space between its tokens.
void append_minified(std::string& out, std::string_view json);

}  // namespace peakscope::json
