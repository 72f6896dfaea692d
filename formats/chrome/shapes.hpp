#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace peakscope::chrome {

using Shape = std::vector<int64_t>;
using Shapes = std::vector<Shape>;

/// Empty on overflow or a negative factor, which stands for a dynamic size.
std::optional<int64_t> product(const Shape& factors, int64_t result = 1);

/// Reads the arg `Input Dims`. A list of tensors has the empty shape, as in PyTorch's table.
Shapes parse_shapes(std::string_view input_dims);
std::string format_shapes(const Shapes& shapes);

/// 0 if the element type is not known.
int64_t first_input_bytes(const Shapes& inputs, std::string_view input_types);

}  // namespace peakscope::chrome
