#include "formats/json/numbers.hpp"

#include <algorithm>
#include <string>

namespace peakscope::json::detail {
namespace {

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

bool take_one_of(std::string_view& text, std::string_view characters) {
  const bool found = !text.empty() && characters.find(text.front()) != std::string_view::npos;
  if (found) text.remove_prefix(1);
  return found;
}

int64_t take_sign(std::string_view& text) { return take_one_of(text, "+") || !take_one_of(text, "-") ? 1 : -1; }

std::optional<int64_t> take_exponent(std::string_view& text) {
  constexpr int64_t kBeyondAnyValue = 1'000'000'000;
  if (!take_one_of(text, "eE")) return 0;
  const int64_t sign = take_sign(text);
  const std::string_view digits = take_digits(text);
  int64_t exponent = 0;
  for (const char digit : digits) exponent = std::min((exponent * 10) + (digit - '0'), kBeyondAnyValue);
  return digits.empty() ? std::nullopt : std::optional(sign * exponent);
}

}  // namespace

std::optional<int64_t> parse_any_decimal(std::string_view text, int decimals) {
  constexpr int64_t kMostDigits = 19;
  const int64_t sign = take_sign(text);
  std::string digits(take_digits(text));
  int64_t whole_digits = std::ssize(digits) + decimals;
  if (take_one_of(text, ".")) digits += take_digits(text);
  const std::optional<int64_t> exponent = take_exponent(text);
  if (digits.empty() || !exponent || !text.empty()) return std::nullopt;

  const size_t zeros = digits.find_first_not_of('0');
  if (zeros == std::string::npos) return 0;
  digits.erase(0, zeros);
  whole_digits += *exponent - static_cast<int64_t>(zeros);
  if (whole_digits < 0) return 0;
  if (whole_digits > kMostDigits) return std::nullopt;
  digits.resize(static_cast<size_t>(whole_digits) + 1, '0');
  uint64_t value = 0;
  read_digits(digits.data(), &digits.back(), value);
  if (digits.back() >= '5') ++value;
  return value > INT64_MAX ? std::nullopt : std::optional(sign * static_cast<int64_t>(value));
}

}  // namespace peakscope::json::detail
