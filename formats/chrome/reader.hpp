#pragma once

#include "formats/model/trace.hpp"
#include "formats/read_options.hpp"

namespace peakscope {

/// Reads the Trace Event Format. Throws Error.
Trace read_chrome_trace(Input& input, const ReadOptions& options);

/// The event that starts at `offset`, read again from the trace's file, as valid JSON with all its args.
std::string read_event_text(const Trace& trace, uint64_t offset);

}  // namespace peakscope
