#include "analyzer/analysis/frame_cursor.hpp"

#include "formats/model/adaptive_sort.hpp"

namespace peakscope {
namespace {

/// A flow from one place on the host to another, as PyTorch draws from a forward operator to its backward node.
struct Arrow {
  FlowPoint from;
  FlowPoint to;
  StackId stack{};
};

std::vector<Arrow> find_host_arrows(const Trace& trace) {
  absl::flat_hash_map<int64_t, const FlowPoint*> ends;
  for (const FlowPoint& point : trace.flows) {
    if (point.phase == FlowPhase::kEnd && trace.tracks[point.track].kind == TrackKind::kThread) ends[point.id] = &point;
  }
  std::vector<Arrow> arrows;
  for (const FlowPoint& point : trace.flows) {
    if (point.phase != FlowPhase::kStart) continue;
    const auto end = ends.find(point.id);
    if (end != ends.end() && end->second->time > point.time) arrows.push_back({point, *end->second});
  }
  return arrows;
}

/// Calls `visit(track, arrows)` for each track that has one `side` of some arrows, with those in time order.
template <typename Visit>
void for_each_track(std::vector<Arrow>& arrows, FlowPoint Arrow::* side, Visit visit) {
  adaptive_sort(arrows, [&](const Arrow& left, const Arrow& right) {
    return std::pair((left.*side).track, (left.*side).time) < std::pair((right.*side).track, (right.*side).time);
  });
  for (auto first = arrows.begin(), last = first; first != arrows.end(); first = last) {
    const TrackIndex track = ((*first).*side).track;
    last = std::find_if(first, arrows.end(), [&](const Arrow& arrow) { return (arrow.*side).track != track; });
    visit(track, std::span(first, last));
  }
}

}  // namespace

std::vector<std::vector<ForwardStack>> find_forward_stacks(const Trace& trace, CallStacks& stacks) {
  std::vector<std::vector<ForwardStack>> found(trace.tracks.size());
  if (std::ranges::find(trace.labels, SpanKind::kPythonFrame, &Label::kind) == trace.labels.end()) return found;
  std::vector<Arrow> arrows = find_host_arrows(trace);
  for_each_track(arrows, &Arrow::from, [&](TrackIndex track, std::span<Arrow> own) {
    FrameCursor frames(trace, trace.tracks[track], stacks);
    for (Arrow& arrow : own) arrow.stack = frames.stack_at(arrow.from.time);
  });
  for_each_track(arrows, &Arrow::to, [&](TrackIndex track, std::span<Arrow> own) {
    for (const Span& span : trace.tracks[track].spans) {
      if (trace.label(span).role != Role::kBackwardNode) continue;
      while (!own.empty() && own.front().to.time < span.start) own = own.subspan(1);
      if (!own.empty() && own.front().to.time <= span.end)
        found[track].push_back({{span.start, span.end}, own.front().stack});
    }
  });
  return found;
}

StackId FrameCursor::prefer_forward(Nanoseconds time, StackId own) {
  while (forward_.size() > 1 && forward_[1].node.from <= time) forward_ = forward_.subspan(1);
  // A checkpoint runs its modules again inside a backward node.
  const bool is_in_node = !forward_.empty() && forward_.front().node.contains(time);
  return is_in_node && stacks_[own].module == StackId::kEmpty ? forward_.front().stack : own;
}

StackId FrameCursor::stack_of(const Span& span) {
  const StringId stated = trace_.label(span).call_stack;
  const StackId frames = prefer_forward(span.start, advance(span.start, &span));
  return frames == StackId::kEmpty && stated != StringId::kEmpty ? stacks_.parse(trace_.strings[stated]) : frames;
}

void FrameCursor::close_before(Nanoseconds time) {
  while (!open_.empty() && open_.back()->end < time) open_.pop_back();
  if (known_.size() > open_.size()) known_.resize(open_.size());
}

StackId FrameCursor::advance(Nanoseconds time, const Span* limit) {
  for (; next_ < limit && next_->start <= time; ++next_) {
    if (next_->end < time || trace_.label(*next_).kind != SpanKind::kPythonFrame) continue;
    close_before(next_->start + 1);
    open_.push_back(next_);
  }
  close_before(time);
  StackId stack = known_.empty() ? StackId::kEmpty : known_.back();
  while (known_.size() < open_.size()) {
    const Label& label = trace_.label(*open_[known_.size()]);
    known_.push_back(stack = stacks_.extend(stack, trace_.strings[label.name], label.role));
  }
  return stack;
}

}  // namespace peakscope
