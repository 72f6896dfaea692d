#include "formats/chrome/shapes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "formats/chrome/event.hpp"

namespace peakscope::chrome {
std::optional<int64_t> product(const Shape& factors, int64_t result) {
  for (const int64_t factor : factors) {
    if (factor < 0 || __builtin_mul_overflow(result, factor, &result)) return std::nullopt;
  }
  return result;
}

Shapes parse_shapes(std::string_view input_dims) {
  Shapes shapes;
  json::for_each_element(input_dims, [&](std::string_view input) {
    Shape& shape = shapes.emplace_back();
    if (!input.starts_with('[') || input.find('[', 1) != std::string_view::npos) return;
    json::for_each_element(input, [&](std::string_view size) { shape.push_back(integer_or(size, -1)); });
  });
  return shapes;
}

std::string format_shapes(const Shapes& shapes) {
  std::string text = "[";
  for (const Shape& shape : shapes) text += fmt::format("{}[{}]", text.size() > 1 ? "," : "", fmt::join(shape, ","));
  return text += ']';
}

int64_t first_input_bytes(const Shapes& inputs, std::string_view input_types) {
  static constexpr auto kSizes = std::to_array<std::pair<std::string_view, int64_t>>({{"complex<double>", 16},
                                                                                      {"complex<float>", 8},
                                                                                      {"double", 8},
                                                                                      {"Half", 2},
                                                                                      {"BFloat16", 2},
                                                                                      {"Float8", 1},
                                                                                      {"float", 4}});
  for (const auto& [type, size] : kSizes) {
    if (inputs.empty() || input_types.find(type) == std::string_view::npos) continue;
    const int64_t bytes = product(inputs[0], size).value_or(0);
    return bytes < kLargestSize ? bytes : 0;
  }
  return 0;
}

}  // namespace peakscope::chrome
