#pragma once

#include "formats/chrome/batch.hpp"

namespace peakscope::chrome {

/// The arg that only this operator's label depends on. For all others it would split labels for nothing.
inline std::string_view detail_for_label(const Event& event) {
  if (event.name.starts_with(R"("aten::conv)") || event.name == R"("aten::_convolution")")
    return event.known.concrete_inputs;
  if (event.name == R"("torch::autograd::AccumulateGrad")") return event.known.input_types;
  return event.known.collective;
}

SpanKind kind_of(std::string_view category, std::string_view name);

/// Decides what a span is, by the categories and names of PyTorch's profiler, old and new.
Label make_label(StringId name_id, const LabelSource& source, StringPool& strings);

}  // namespace peakscope::chrome
