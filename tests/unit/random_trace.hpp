#pragma once

#include <random>
#include <string>
#include <vector>

namespace peakscope::test {

/// An event as keys and JSON values.
using Members = std::vector<std::pair<std::string, std::string>>;

int between(std::mt19937& random, int low, int high);

/// Events of every phase, in no order, with names and args that look like event boundaries.
std::vector<Members> random_events(std::mt19937& random, int count);

struct LaidOut {
  std::string text;
  std::vector<size_t> event_ends;
  size_t array_start = 0;
};

/// Writes the events with a random choice of white space, key order and envelope.
LaidOut lay_out(std::mt19937& random, std::vector<Members> events);

}  // namespace peakscope::test
