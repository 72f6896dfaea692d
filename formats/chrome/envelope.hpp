#pragma once

#include <string>
#include <vector>

#include "formats/io/input.hpp"
#include "formats/model/notices.hpp"

namespace peakscope::chrome {

/// What surrounds the event array.
struct Envelope {
  struct Field {
    std::string key;    ///< As written, without its quotes.
    std::string value;  ///< Valid JSON.
  };
  bool is_bare_array = false;
  uint64_t events_offset = 0;  ///< Just past the array's opening bracket.
  std::vector<Field> fields;   ///< From before and after the array.
};

/// Reads up to the event array. Throws Error if there is none.
Envelope read_header(Input& input, Notices& notices);

/// Where the events of a second trace begin in `text`, which follows the event array, or npos.
size_t find_next_trace(std::string_view text, const Envelope& envelope);

/// Adds the fields in `text`, which is all that follows the event array and starts at `offset`.
void read_trailer(std::string_view text, uint64_t offset, Envelope& envelope, Notices& notices);

}  // namespace peakscope::chrome
