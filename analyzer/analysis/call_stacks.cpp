#include "analyzer/analysis/call_stacks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats/model/roles.hpp"

namespace peakscope {
namespace {

/// Keeps the text of very deep recursions, and the work to make it, bounded.
constexpr size_t kMostFrames = 32;

}  // namespace

StackId CallStacks::extend(StackId stack, std::string_view frame, Role role) {
  const auto fresh = static_cast<StackId>(nodes_.size());
  const auto [entry, is_new] = children_.try_emplace({stack, frame.data()}, fresh);
  if (is_new) {
    const Node parent = (*this)[stack];
    nodes_.push_back({frame, role, stack, role == Role::kModule ? fresh : parent.module,
                      role == Role::kUserFrame ? fresh : parent.user_frame,
                      parent.sets_up_parameters || role == Role::kParameterSetup});
  }
  return entry->second;
}

StackId CallStacks::parse(std::string_view call_stack) {
  const auto [entry, is_new] = parsed_.try_emplace(call_stack.data());
  while (is_new && !call_stack.empty()) {
    call_stack.remove_suffix(1);
    const size_t start = call_stack.rfind('\n') + 1;
    const auto [frame, is_new_frame] = parsed_frames_.try_emplace(call_stack.substr(start));
    if (is_new_frame) frame->second = frame_role(frame->first);
    entry->second = extend(entry->second, frame->first, frame->second);
    call_stack = call_stack.substr(0, start);
  }
  return entry->second;
}

StackId CallStacks::adopt(const Trace& trace, uint32_t frame) {
  while (adopted_.size() <= frame) {
    const StackFrame& next = trace.frames[adopted_.size()];
    adopted_.push_back(extend(adopted_[next.parent], trace.strings[next.text], next.role));
  }
  return adopted_[frame];
}

std::string CallStacks::module_path(StackId stack) const {
  std::vector<std::string_view> names;
  for (stack = (*this)[stack].module; stack != StackId::kEmpty && names.size() < kMostFrames;
       stack = (*this)[(*this)[stack].parent].module) {
    names.push_back((*this)[stack].frame.substr(kModulePrefix.size()));
  }
  return fmt::format("{}", fmt::join(names.rbegin(), names.rend(), "/"));
}

std::vector<std::string_view> CallStacks::telling_frames(StackId stack) const {
  // A node's id is greater than its ancestors'.
  const auto nearest = [&](StackId from) { return std::max((*this)[from].module, (*this)[from].user_frame); };
  std::vector<std::string_view> frames;
  for (StackId at = nearest(stack); at != StackId::kEmpty && frames.size() < kMostFrames;
       at = nearest((*this)[at].parent)) {
    frames.push_back((*this)[at].frame);
  }
  if (frames.empty() && stack != StackId::kEmpty) frames.push_back((*this)[stack].frame);
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace peakscope
