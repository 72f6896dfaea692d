#pragma once

#include <string_view>

#include "formats/model/trace.hpp"

namespace peakscope {

constexpr std::string_view kStepPrefix = "ProfilerStep#";
/// The one name under which PyTorch's table lists all steps.
constexpr std::string_view kEveryStep = "ProfilerStep*";
constexpr std::string_view kBackwardPrefix = "autograd::engine::evaluate_function";
constexpr std::string_view kModulePrefix = "nn.Module: ";

/// The name under which a span is added up.
inline std::string_view row_name(const Trace& trace, const Label& label) {
  return label.role == Role::kStep ? kEveryStep : trace.strings[label.name];
}

/// What PyTorch's operator or annotation of this name does.
Role operator_role(std::string_view name);

Role runtime_call_role(std::string_view name);

/// `collective` is the name of the collective that the trace states for the kernel, if any.
Role kernel_role(std::string_view name, std::string_view collective = "");

/// What a Python frame such as `train.py(12): main` is: a module's call or set-up, the user's code, or none.
Role frame_role(std::string_view frame);

}  // namespace peakscope
