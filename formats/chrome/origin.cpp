#include "formats/chrome/origin.hpp"

#include <algorithm>
#include <array>

namespace peakscope::chrome {
namespace {

using Mark = std::pair<std::string_view, std::string_view>;

constexpr std::string_view kPyTorch = "PyTorch profiler";
constexpr auto kProducerByField = std::to_array<Mark>({
    {"deviceProperties", kPyTorch},
    {"viztracer_metadata", "VizTracer"},
    {"beginningOfTime", "Clang -ftime-trace"},
    {"clientInfo", "Chrome"},
});
constexpr auto kProducerByCategory = std::to_array<Mark>({
    {"cpu_op", kPyTorch},
    {"Operator", kPyTorch},
    {"user_annotation", kPyTorch},
    {"gpu_user_annotation", kPyTorch},
    {"toplevel", "Chrome"},
    {"action processing", "Bazel"},
    {"Session", "ONNX Runtime"},
});

template <size_t kSize>
void recognise(const std::array<Mark, kSize>& marks, std::string_view seen, std::string& producer) {
  const auto* mark = std::ranges::find(marks, seen, &Mark::first);
  if (producer.empty() && mark != marks.end()) producer = mark->second;
}

std::string member_of(std::string_view object, std::string_view wanted) {
  std::string found;
  json::for_each_member(object, [&](std::string_view key, std::string_view value) {
    if (key == wanted) found = json::decode(value);
  });
  return found;
}

int64_t count_in(std::string_view object, std::string_view wanted) {
  const json::PaddedText text(member_of(object, wanted));
  const int64_t count = parse_integer(text.view()).value_or(kAbsent);
  return 0 <= count && count < kLargestSize ? count : kAbsent;
}

}  // namespace

Origin describe_origin(const ScanResult& scan, const Trace& trace) {
  Origin origin{.format = Format::kChromeJson, .text_bytes = scan.text_bytes};
  for (const auto& [key, value] : scan.envelope.fields) {
    recognise(kProducerByField, key, origin.producer);
    if (key == "baseTimeNanoseconds") origin.base_time = parse_integer(value);
    if (key == "profile_memory") origin.memory_was_requested = value != "0" && value != "false";
    if (key == "distributedInfo") {
      if (const int64_t rank = count_in(value, "rank"); 0 <= rank && rank < kMostRanks) origin.rank = rank;
      origin.world_size = std::clamp<int64_t>(count_in(value, "world_size"), 0, kMostRanks);
    }
    if (key == "peakscope") {
      origin.model_sizes = {count_in(value, "parameter_bytes"), count_in(value, "trained_parameter_bytes"),
                            count_in(value, "optimizer_state_bytes")};
    }
    if (key == "deviceProperties") {
      json::for_each_element(value, [&](std::string_view gpu) { origin.gpu_names.push_back(member_of(gpu, "name")); });
    }
  }
  for (StringId last{}; const Label& label : trace.labels) {
    if (std::exchange(last, label.category) != label.category)
      recognise(kProducerByCategory, trace.strings[last], origin.producer);
  }
  const auto is_xla_host = [&](const Track& track) { return trace.strings[track.process_name].ends_with("/host:CPU"); };
  if (origin.producer.empty() && std::ranges::any_of(trace.tracks, is_xla_host))
    origin.producer = "JAX or TensorFlow profiler";
  return origin;
}

}  // namespace peakscope::chrome
