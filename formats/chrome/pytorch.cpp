#include "formats/chrome/pytorch.hpp"

#include <algorithm>
#include <array>

#include "formats/chrome/flops.hpp"
#include "formats/model/roles.hpp"

namespace peakscope::chrome {

SpanKind kind_of(std::string_view category, std::string_view name) {
  using enum SpanKind;
  static constexpr auto kKinds = std::to_array<std::pair<std::string_view, SpanKind>>({
      {"cpu_op", kOperator},
      {"Operator", kOperator},
      {"user_annotation", kOperator},
      {"python_function", kPythonFrame},
      {"cuda_runtime", kRuntimeCall},
      {"cuda_driver", kRuntimeCall},
      {"Runtime", kRuntimeCall},
      {"xpu_runtime", kRuntimeCall},
      {"overhead", kRuntimeCall},
      {"kernel", kKernel},
      {"Kernel", kKernel},
      {"gpu_memcpy", kCopy},
      {"Memcpy", kCopy},
      {"gpu_memset", kFill},
      {"Memset", kFill},
      {"cuda_sync", kDeviceMarker},
      {"gpu_user_annotation", kDeviceMarker},
      {"cuda_profiler_range", kDeviceMarker},
      {"Trace", kBookkeeping},
  });
  static constexpr auto kHiddenByPyTorch = std::to_array<std::string_view>(
      {"profiler::_record_function_enter", "profiler::_record_function_enter_new", "profiler::_record_function_exit",
       "aten::is_leaf", "aten::output_nr", "aten::_version"});
  const auto* known = std::ranges::find(kKinds, category, &std::pair<std::string_view, SpanKind>::first);
  if (known == kKinds.end()) return kGeneric;
  return std::ranges::find(kHiddenByPyTorch, name) == kHiddenByPyTorch.end() ? known->second : kBookkeeping;
}

namespace {

Role role_of(SpanKind kind, std::string_view category, std::string_view name, std::string_view detail) {
  switch (kind) {
    case SpanKind::kOperator: {
      const Role role = operator_role(name);
      return role == Role::kNone && category == "cpu_op" ? Role::kCustomOperator : role;
    }
    case SpanKind::kPythonFrame: return frame_role(name);
    case SpanKind::kRuntimeCall: return runtime_call_role(name);
    case SpanKind::kGeneric: return name.starts_with(kStepPrefix) ? Role::kStep : Role::kNone;
    case SpanKind::kKernel: return kernel_role(name, json::unquoted(detail));
    case SpanKind::kDeviceMarker: return name == "Stream Wait Event" ? Role::kStreamWait : Role::kNone;
    default: return Role::kNone;
  }
}

std::string frames_of(std::string_view call_stack) {
  std::string frames = json::decode(call_stack);
  std::ranges::replace(frames, ';', '\n');
  if (!frames.empty() && !frames.ends_with('\n')) frames += '\n';
  return frames;
}

}  // namespace

Label make_label(StringId name_id, const LabelSource& source, StringPool& strings) {
  const StringId category_id = intern_value(source.category, strings);
  const std::string_view name = strings[name_id];
  const std::string_view category = strings[category_id];
  Label label{.name = name_id,
              .category = category_id,
              .call_stack = source.call_stack.empty() ? StringId::kEmpty : strings.intern(frames_of(source.call_stack)),
              .kind = kind_of(category, name)};
  label.role = role_of(label.kind, category, name, source.detail);
  label.is_convolution = label.role == Role::kTensorOperator && is_convolution(name);
  // Groups that were split from one may share a name.
  if (label.role == Role::kCollective && !source.group_name.empty())
    label.process_group = strings.intern(json::decode(source.group_name) + ' ' + json::decode(source.group_ranks));
  if (is_device_work(label.kind) || label.kind == SpanKind::kDeviceMarker) {
    label.device.number = static_cast<int32_t>(std::clamp<int64_t>(integer_or(source.device, 0), 0, INT32_MAX));
  }
  if (!source.input_dims.empty()) {
    const Shapes shapes = parse_shapes(source.input_dims);
    label.input_shapes = strings.intern(format_shapes(shapes));
    label.is_activation = is_activation(name);
    label.flops = count_flops(name, shapes, source.detail).value_or(kAbsent);
    if (label.role == Role::kAccumulateGradient) label.parameter_bytes = first_input_bytes(shapes, source.detail);
  }
  return label;
}

}  // namespace peakscope::chrome
