#pragma once

#include <filesystem>

#include "formats/model/trace.hpp"
#include "formats/read_options.hpp"

namespace peakscope::cli {

/// Reads a trace for a command: with progress, and with the file's name in an Error.
Trace load(const std::filesystem::path& path, ReadOptions options);

/// Says on standard error what the reader repaired or left out.
void tell_notices(const std::filesystem::path& path, const Trace& trace);

}  // namespace peakscope::cli
