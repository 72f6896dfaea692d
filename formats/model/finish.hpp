#pragma once

#include <vector>

#include "formats/model/trace.hpp"

namespace peakscope {

/// The `end` of a span whose end is not known yet.
constexpr Nanoseconds kAwaitsEnd = kAbsent;

/// An event that closes an earlier span.
struct SpanEnd {
  Nanoseconds time = 0;
  uint64_t offset = 0;
  int64_t link = 0;
  StringId name{};
};

using EndsByTrack = std::vector<std::pair<TrackIndex, Column<SpanEnd>>>;

/// On each of these tracks, ends every span that awaits an end with the matching one.
void pair_ends(Trace& trace, EndsByTrack ends);

/// Finds the time that the trace really covers, and adds notices for the events outside it. Needs sorted tracks.
TimeRange find_time_range(Trace& trace);

/// Fills in `call` and `launcher` of every launch. Needs sorted tracks.
void resolve_launches(Trace& trace);

/// A reader's last step: sorts everything and derives what no single event says.
void finish_trace(Trace& trace);

}  // namespace peakscope
