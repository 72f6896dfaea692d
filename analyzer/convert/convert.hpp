#pragma once

#include "formats/io/output.hpp"
#include "formats/model/trace.hpp"
#include "formats/read_options.hpp"

namespace peakscope {

/// Writes the part of a trace within `range` as strict Chrome JSON, with its memory curves as counters too.
/// The caller commits `out`.
void convert_trace(const Trace& trace, TimeRange range, const ReadOptions& options, OutputFile& out);

}  // namespace peakscope
