#pragma once

#include "formats/model/trace.hpp"
#include "formats/pks/layout.hpp"
#include "formats/read_options.hpp"

namespace peakscope {

inline bool is_capture(std::string_view start) { return start.starts_with(pks::kMagic); }

/// The args of a span of a capture, as a JSON object. Empty if it has none.
std::string capture_args(const Trace& trace, const Span& span);

/// Reads a .pks file, also one that is still being written. Throws Error.
Trace read_capture(Input& input, const ReadOptions& options);

}  // namespace peakscope
