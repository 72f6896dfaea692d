#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "formats/model/trace.hpp"

namespace peakscope {

enum class StackId : uint32_t { kEmpty = 0 };

/// Call stacks as a prefix tree. Frames are views of the trace's strings.
class CallStacks {
 public:
  struct Node {
    std::string_view frame;
    Role role = Role::kNone;
    StackId parent{};
    StackId module{};      ///< The stack cut after its innermost nn.Module.
    StackId user_frame{};  ///< The stack cut after its innermost frame of the user's own code.
    bool sets_up_parameters = false;
  };

  const Node& operator[](StackId stack) const { return nodes_[static_cast<size_t>(stack)]; }
  /// `frame` must be interned: frames are told apart by their address.
  StackId extend(StackId stack, std::string_view frame, Role role);
  /// Takes a Label's `call_stack`.
  StackId parse(std::string_view call_stack);

  /// Takes a MemoryRecord's `stack`.
  StackId adopt(const Trace& trace, uint32_t frame);

  /// Such as `Net_0/Linear_1`. Empty outside any module.
  std::string module_path(StackId stack) const;
  std::string_view source_line(StackId stack) const { return (*this)[(*this)[stack].user_frame].frame; }
  /// The innermost modules and frames of the user's code, outermost first. Without any, the innermost frame.
  std::vector<std::string_view> telling_frames(StackId stack) const;

 private:
  template <typename Key, typename Value>
  using Map = absl::flat_hash_map<Key, Value>;

  std::vector<Node> nodes_{1};
  Map<std::pair<StackId, const void*>, StackId> children_;
  Map<const void*, StackId> parsed_;
  std::vector<StackId> adopted_{StackId::kEmpty};
  absl::flat_hash_map<std::string_view, Role, absl::Hash<std::string_view>, std::equal_to<>> parsed_frames_;
};

}  // namespace peakscope
