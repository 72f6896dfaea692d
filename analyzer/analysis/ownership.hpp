#pragma once

#include "analyzer/analysis/call_stacks.hpp"
#include "analyzer/analysis/memory_curve.hpp"

namespace peakscope {

enum class Category : uint8_t {
  kBeforeTrace,
  kParameter,
  kOptimizerState,
  kInput,
  kActivation,
  kGradient,
  kAutogradDetail,
  kTemporary,
  kUnknown,
};
constexpr size_t kCategoryCount = static_cast<size_t>(Category::kUnknown) + 1;

std::string_view category_name(Category category);

/// Who asked for a block, and what for.
struct Site {
  LabelIndex owner = kNoIndex;  ///< The outermost tensor operator, else the innermost span, else none.
  StackId stack{};
  Category category = Category::kUnknown;

  bool operator==(const Site&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Site& site) {
    return Hash::combine(std::move(hash), site.owner, site.stack, site.category);
  }
};

struct DeviceOwnership {
  MemoryCurve curve;
  std::vector<uint32_t> sites;  ///< For each record that asks for memory, an index into Ownership::sites.
};

/// The site of every allocation in a trace. It does not depend on a selection, so one serves many questions.
struct Ownership {
  explicit Ownership(const Trace& source);

  std::string_view owner_name(const Site& site) const;

  const Trace& trace;
  CallStacks stacks;
  std::vector<Site> sites;
  std::vector<DeviceOwnership> devices;  ///< Like Trace::memory.
  /// By site: a number that it shares with those that differ only in what a leak's owner need not know, such as shapes.
  std::vector<uint32_t> places;
  std::vector<Nanoseconds> backward_starts;  ///< Of each pass, in order.
  bool has_modules = false;
  bool has_source_lines = false;
  bool has_backward_pass = false;
  bool has_python_frames = false;
  bool has_shapes = false;
  int64_t parameter_bytes = 0;  ///< The parameters that one backward pass gives a gradient.
  bool uses_adam = false;
};

}  // namespace peakscope
