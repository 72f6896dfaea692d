#pragma once

#include <optional>

#include "formats/chrome/shapes.hpp"

namespace peakscope::chrome {

/// Counts a multiplication and an addition as two. Empty where the recorded inputs do not settle it.
std::optional<int64_t> count_flops(std::string_view name, const Shapes& inputs, std::string_view concrete_inputs);

/// Whether this is one of the nested operators through which PyTorch passes a forward convolution.
bool is_convolution(std::string_view name);

/// Such a function has no agreed count, and is given one for each element.
bool is_activation(std::string_view name);

}  // namespace peakscope::chrome
