#include "formats/chrome/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "formats/chrome/event.hpp"

namespace peakscope::chrome {
namespace {

/// Empty on overflow or a negative factor, which stands for a dynamic size.
std::optional<int64_t> product(const Shape& factors, int64_t result = 1) {
  for (const int64_t factor : factors) {
    if (factor < 0 || __builtin_mul_overflow(result, factor, &result)) return std::nullopt;
  }
  return result;
}

std::optional<int64_t> matrix_flops(const Shapes& inputs, size_t left) {
  if (inputs.size() < left + 2 || inputs[left].empty() || inputs[left + 1].empty()) return std::nullopt;
  Shape factors = inputs[left];
  factors.push_back(inputs[left + 1].back());
  return product(factors, 2);
}

/// The integers in text such as "[1, 1]".
Shape integers_in(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  Shape integers;
  for (size_t at = text.find_first_of(kDigits); at != std::string_view::npos; at = text.find_first_of(kDigits, at)) {
    const size_t end = std::min(text.find_first_not_of(kDigits, at), text.size());
    integers.push_back(json::parse_integer(text.substr(at, end - at)).value_or(0));
    at = end;
  }
  return integers;
}

std::optional<int64_t> convolution_flops(const Shapes& inputs, std::string_view concrete_inputs) {
  Shapes values;
  json::for_each_element(concrete_inputs, [&](std::string_view value) { values.push_back(integers_in(value)); });
  if (inputs.size() < 2 || inputs[0].size() != 4 || inputs[1].size() != 4 || values.size() < 7) return std::nullopt;
  const Shape& image = inputs[0];
  const Shape& weight = inputs[1];
  const Shape& stride = values[3];
  const Shape& padding = values[4];
  const Shape& dilation = values[5];
  const Shape& groups = values[6];
  const auto is_pair = [](const Shape& shape) { return shape.size() == 2; };
  const auto is_modest = [](const Shape& shape) {
    return std::ranges::all_of(shape, [](int64_t size) { return size >= 0 && size <= INT32_MAX; });
  };
  if (!std::ranges::all_of(std::array{stride, padding, dilation}, is_pair) || groups.size() != 1 || groups[0] == 0 ||
      !std::ranges::all_of(std::array{image, weight, padding, dilation}, is_modest) || stride[0] == 0 ||
      stride[1] == 0) {
    return std::nullopt;
  }
  const auto output = [&](size_t axis) {
    return ((image[2 + axis] + (2 * padding[axis]) - (dilation[axis] * (weight[2 + axis] - 1)) - 1) / stride[axis]) + 1;
  };
  return product({image[0], image[1] / groups[0], weight[0], weight[2], weight[3], output(0), output(1)}, 2);
}

}  // namespace

Shapes parse_shapes(std::string_view input_dims) {
  Shapes shapes;
  json::for_each_element(input_dims, [&](std::string_view input) {
    Shape& shape = shapes.emplace_back();
    if (!input.starts_with('[') || input.find('[', 1) != std::string_view::npos) return;
    json::for_each_element(input, [&](std::string_view size) { shape.push_back(parse_integer(size).value_or(-1)); });
  });
  return shapes;
}

std::string format_shapes(const Shapes& shapes) {
  std::string text = "[";
  for (const Shape& shape : shapes) text += fmt::format("{}[{}]", text.size() > 1 ? "," : "", fmt::join(shape, ","));
  return text += ']';
}

std::optional<int64_t> count_flops(std::string_view name, const Shapes& inputs, std::string_view concrete_inputs) {
  if (name == "aten::mm" || name == "aten::bmm") return matrix_flops(inputs, 0);
  if (name == "aten::addmm" || name == "aten::baddbmm") return matrix_flops(inputs, 1);
  if ((name == "aten::add" || name == "aten::mul") && !inputs.empty()) return product(inputs[0]);
  if (name == "aten::conv2d") return convolution_flops(inputs, concrete_inputs);
  return std::nullopt;
}

int64_t first_input_bytes(const Shapes& inputs, std::string_view input_types) {
  constexpr auto kSizes = std::to_array<std::pair<std::string_view, int64_t>>({{"complex<double>", 16},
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
