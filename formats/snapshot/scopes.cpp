#include "formats/snapshot/scopes.hpp"

#include <fmt/format.h>

#include "formats/model/roles.hpp"

namespace peakscope::snapshot {

size_t ScopeBuilder::open(Nanoseconds time, StringId name, StringId frames, Role role) {
  const auto [entry, is_new] = labels_.try_emplace({name, frames, role}, static_cast<LabelIndex>(trace_.labels.size()));
  if (is_new) {
    trace_.labels.push_back({.name = name,
                             .category = trace_.strings.intern("cpu_op"),
                             .call_stack = frames,
                             .kind = SpanKind::kOperator,
                             .role = role});
  }
  // Of spans with the same times, the one with the lower offset is the outer.
  spans().push_back({.start = time, .end = time + 1, .offset = spans().size(), .label = entry->second});
  return spans().size() - 1;
}

void ScopeBuilder::follow_optimizer(Nanoseconds time, const Stack& stack, bool asks_for_memory) {
  if (!stack.is_in_optimizer) {
    if (asks_for_memory) optimizer_step_.reset();
  } else if (optimizer_step_) {
    spans()[*optimizer_step_].end = time + 1;
  } else if (asks_for_memory) {
    optimizer_step_ = open(time, trace_.strings.intern("Optimizer.step#"), {}, Role::kOptimizerStep);
  }
}

void ScopeBuilder::add(TrackIndex track, Nanoseconds time, const Stack& stack, bool asks_for_memory) {
  if (std::exchange(track_, track) != track) {
    previous_ = {};
    optimizer_step_.reset();
  }
  follow_optimizer(time, stack, asks_for_memory);
  const auto call_site = [](const Stack& s) { return std::tuple(s.name, s.python_frames, s.backward_node); };
  if (stack.names_operator && call_site(stack) == call_site(previous_)) {
    for (size_t index = first_open_; index < spans().size(); ++index) spans()[index].end = time + 1;
    return;
  }
  previous_ = stack;
  first_open_ = spans().size();
  saw_python_ |= stack.python_frames != StringId::kEmpty;
  // Where only Python stacks were recorded, the backward thread is the one that has none.
  const bool has_node = stack.backward_node != StringId::kEmpty;
  if (has_node || (asks_for_memory && saw_python_ && stack.name == StringId::kEmpty)) {
    const std::string name =
        fmt::format("{}: {}", kBackwardPrefix, has_node ? trace_.strings[stack.backward_node] : "node");
    open(time, trace_.strings.intern(name), stack.python_frames, Role::kBackwardNode);
  }
  if (stack.name == StringId::kEmpty) return;
  const Role role = stack.names_operator ? operator_role(trace_.strings[stack.name]) : Role::kTensorOperator;
  open(time, stack.name, stack.python_frames, asks_for_memory || stack.names_operator ? role : Role::kNone);
}

}  // namespace peakscope::snapshot
