#pragma once

#include <absl/container/flat_hash_map.h>

#include "formats/snapshot/stacks.hpp"

namespace peakscope::snapshot {

/// A snapshot has call stacks where a trace has spans. This gives its events the spans that their stacks imply: an
/// operator around the events in a row that name it, and a backward node or an optimizer step around that.
class ScopeBuilder {
 public:
  explicit ScopeBuilder(Trace& trace) : trace_(trace) {}

  /// Takes one track's events together, at times that grow by 2 ns or more.
  void add(TrackIndex track, Nanoseconds time, const Stack& stack, bool asks_for_memory);

 private:
  size_t open(Nanoseconds time, StringId name, StringId frames, Role role);
  void follow_optimizer(Nanoseconds time, const Stack& stack, bool asks_for_memory);
  Column<Span>& spans() { return trace_.tracks[track_].spans; }

  Trace& trace_;
  absl::flat_hash_map<std::tuple<StringId, StringId, Role>, LabelIndex> labels_;
  TrackIndex track_ = kNoIndex;
  Stack previous_;
  size_t first_open_ = 0;  ///< The spans from here on belong to `previous_`.
  std::optional<size_t> optimizer_step_;
  bool saw_python_ = false;
};

}  // namespace peakscope::snapshot
