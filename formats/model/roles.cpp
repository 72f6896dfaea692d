#include "formats/model/roles.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

namespace peakscope {
namespace {

template <size_t kSize>
bool starts_with_any(std::string_view text, const std::array<std::string_view, kSize>& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool is_factory(std::string_view name) {
  constexpr auto kFactories =
      std::to_array<std::string_view>({"arange", "empty", "empty_strided", "eye", "full", "lift_fresh", "linspace",
                                       "normal", "ones", "rand", "randint", "randn", "randperm", "tensor", "zeros"});
  return std::ranges::find(kFactories, name) != kFactories.end();
}

/// PyTorch strips sys.path from file names, so libraries are known by their top folder.
bool is_library(std::string_view file) {
  static constexpr auto kPackages = std::to_array<std::string_view>({"torch/",
                                                                     "torchvision/",
                                                                     "torchaudio/",
                                                                     "transformers/",
                                                                     "accelerate/",
                                                                     "deepspeed/",
                                                                     "diffusers/",
                                                                     "lightning/",
                                                                     "peft/",
                                                                     "numpy/",
                                                                     "pytorch_lightning/",
                                                                     "triton/",
                                                                     "einops/",
                                                                     "composer/",
                                                                     "threading.py",
                                                                     "contextlib.py",
                                                                     "runpy.py",
                                                                     "queue.py",
                                                                     "typing.py",
                                                                     "functools.py",
                                                                     "copy.py",
                                                                     "concurrent/",
                                                                     "collections/",
                                                                     "multiprocessing/",
                                                                     "logging/",
                                                                     "importlib/",
                                                                     "asyncio/",
                                                                     "peakscope/",
                                                                     "<"});
  static constexpr auto kFolders = std::to_array<std::string_view>({"site-packages/", "dist-packages/", "lib/python3"});
  const auto contains = [&](std::string_view folder) { return file.find(folder) != std::string_view::npos; };
  const bool is_typed_in = file == "<stdin>" || file == "<string>" || file.starts_with("<ipython");
  return !is_typed_in && (starts_with_any(file, kPackages) || std::ranges::any_of(kFolders, contains));
}

}  // namespace

Role operator_role(std::string_view name) {
  constexpr std::string_view kTensorPrefix = "aten::";
  if (name.starts_with(kTensorPrefix)) {
    return is_factory(name.substr(kTensorPrefix.size())) ? Role::kTensorFactory : Role::kTensorOperator;
  }
  if (name.starts_with(kStepPrefix)) return Role::kStep;
  if (name.starts_with(kBackwardPrefix)) return Role::kBackwardNode;
  if (name == "torch::autograd::AccumulateGrad") return Role::kAccumulateGradient;
  if (name.starts_with("Optimizer.step#")) return Role::kOptimizerStep;
  if (name.starts_with("enumerate(DataLoader)")) return Role::kDataLoading;
  if (name.starts_with("gloo:") && name != "gloo:send" && !name.starts_with("gloo:recv")) return Role::kCollective;
  return Role::kNone;
}

Role runtime_call_role(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (has("StreamBeginCapture")) return Role::kGraphCaptureBegin;
  if (has("StreamEndCapture")) return Role::kGraphCaptureEnd;
  if (has("Synchronize")) return Role::kSynchronisation;
  if (has("Memcpy") || name.ends_with("Free")) return Role::kBlockingCall;
  if (has("StreamWaitEvent")) return Role::kStreamWait;
  return has("Launch") && has("Kernel") ? Role::kKernelLaunch : Role::kNone;
}

Role kernel_role(std::string_view name, std::string_view collective) {
  static constexpr auto kMarks = std::to_array<std::string_view>(
      {"nccl", "rccl", "allreduce", "all_reduce", "allgather", "all_gather", "reducescatter", "reduce_scatter"});
  if (collective == "send" || collective == "recv") return Role::kPointToPoint;
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  const auto has = [&](std::string_view mark) { return lower.find(mark) != std::string::npos; };
  return !collective.empty() || std::ranges::any_of(kMarks, has) ? Role::kCollective : Role::kNone;
}

Role frame_role(std::string_view frame) {
  if (frame.starts_with(kModulePrefix)) return Role::kModule;
  const size_t line_end = frame.find("): ");
  if (line_end == std::string_view::npos) return Role::kNone;
  std::string file(frame.substr(0, frame.rfind('(', line_end)));
  std::ranges::replace(file, '\\', '/');
  const std::string_view function = frame.substr(line_end + 3);
  if (file.find("torch/nn/modules/") != std::string::npos && (function == "__init__" || function == "_apply")) {
    return Role::kParameterSetup;
  }
  return is_library(file) ? Role::kNone : Role::kUserFrame;
}

}  // namespace peakscope
