#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace peakscope::json {
namespace detail {

constexpr uint64_t kEachByte = 0x0101010101010101;

constexpr bool is_digit(char c) { return '0' <= c && c <= '9'; }

/// Eight characters as their distances from '0', the first in the lowest byte.
inline uint64_t load_digits(const char* text) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word ^ ('0' * kEachByte);
}

/// The top bit of each byte that is no digit.
constexpr uint64_t non_digits(uint64_t word) { return ((word + (0x76 * kEachByte)) | word) & (0x80 * kEachByte); }

/// Appends the digits at `text` to `value`, which wraps past 19 of them. Returns the end of the digits.
inline const char* read_digits(const char* text, const char* end, uint64_t& value) {
  for (; end - text >= 8 && non_digits(load_digits(text)) == 0; text += 8) {
    uint64_t word = load_digits(text);
    word = ((word * 10) + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = ((word * 100) + (word >> 16)) & 0x0000FFFF0000FFFF;
    value = (value * 100'000'000) + (((word * 10'000) + (word >> 32)) & 0xFFFFFFFF);
  }
  for (; text != end && is_digit(*text); ++text) value = (value * 10) + static_cast<uint64_t>(*text - '0');
  return text;
}

std::optional<int64_t> parse_any_decimal(std::string_view text, int decimals);

}  // namespace detail

/// The decimal number in `text` times 10^`kDecimals`, exactly, rounded half away from zero.
/// `fallback` if it is no number or does not fit. Hot paths call this, because GCC copies an optional through memory.
template <int kDecimals>
[[gnu::always_inline]] inline int64_t scaled_or(std::string_view text, int64_t fallback) {
  constexpr int kSafeDigits = 19;
  const char* const end = text.data() + text.size();
  const bool negative = text.starts_with('-');
  const char* const first = text.data() + (negative ? 1 : 0);
  uint64_t value = 0;
  const char* next = detail::read_digits(first, end, value);
  const ptrdiff_t whole_digits = next - first;
  if (kDecimals > 0 && next != end && *next == '.') ++next;
  for (int place = 0; place < kDecimals; ++place) {
    value = (value * 10) + (next != end && detail::is_digit(*next) ? static_cast<uint64_t>(*next++ - '0') : 0);
  }
  if (next != end || whole_digits == 0 || whole_digits + kDecimals > kSafeDigits || value > INT64_MAX) [[unlikely]] {
    return text.empty() ? fallback : detail::parse_any_decimal(text, kDecimals).value_or(fallback);
  }
  return negative ? -static_cast<int64_t>(value) : static_cast<int64_t>(value);
}

template <int kDecimals>
std::optional<int64_t> parse_scaled(std::string_view text) {
  const int64_t value = scaled_or<kDecimals>(text, INT64_MIN);
  return value == INT64_MIN ? std::nullopt : std::optional(value);
}

inline std::optional<int64_t> parse_integer(std::string_view text) { return parse_scaled<0>(text); }

/// Skips digits. Eight bytes past them must be readable.
inline const char* skip_digits(const char* text) {
  for (;; text += 8) {
    if (const uint64_t others = detail::non_digits(detail::load_digits(text)))
      return text + (std::countr_zero(others) / 8);
  }
}

/// The end of the JSON number, `true`, `false` or `null` at `text`, or null. Eight bytes past it must be readable.
inline const char* skip_scalar(const char* text) {
  if (*text > '9') {
    if (std::memcmp(text, "true", 4) == 0 || std::memcmp(text, "null", 4) == 0) return text + 4;
    return std::memcmp(text, "false", 5) == 0 ? text + 5 : nullptr;
  }
  if (*text == '-') ++text;
  const char* next = skip_digits(text);
  if (next == text || (*text == '0' && next != text + 1)) return nullptr;
  if (*next == '.') {
    text = next + 1;
    next = skip_digits(text);
  }
  if ((*next == 'e' || *next == 'E') && next != text) [[unlikely]] {
    text = next + (next[1] == '+' || next[1] == '-' ? 2 : 1);
    next = skip_digits(text);
  }
  return next == text ? nullptr : next;
}

}  // namespace peakscope::json
