#pragma once

#include "analyzer/convert/renumbering.hpp"

namespace peakscope {

/// Writes events from what a Trace holds, for the part of it within a range.
class ModelEvents {
 public:
  ModelEvents(const Trace& trace, TimeRange range, const Renumbering& ids, EventArray& out)
      : trace_(trace), range_(range), ids_(ids), out_(out) {}

  /// For a trace that has no Chrome events to copy.
  void write_all() const;
  /// Each memory curve as a counter.
  void write_curves() const;

 private:
  std::string time(Nanoseconds own) const { return microseconds(ids_.placement().time(own)); }
  std::string place_of(const Track& track) const;
  std::string naming(const Label& label) const;
  std::string args_of(const Span& span) const;
  void write_track(const Track& track) const;
  void write_instants_and_counters() const;
  void write_records(const DeviceMemory& memory) const;
  void write_curve(const DeviceMemory& memory) const;

  const Trace& trace_;
  TimeRange range_;
  const Renumbering& ids_;
  EventArray& out_;
};

}  // namespace peakscope
