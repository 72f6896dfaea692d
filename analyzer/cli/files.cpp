#include "analyzer/cli/files.hpp"

#include <fmt/core.h>

#include "analyzer/cli/terminal.hpp"
#include "formats/model/error.hpp"
#include "formats/read_trace.hpp"

namespace peakscope::cli {
namespace {

std::string name_of(const std::filesystem::path& path) { return path == "-" ? "standard input" : path.string(); }

}  // namespace

Trace load(const std::filesystem::path& path, ReadOptions options) {
  Progress progress("Reading " + name_of(path));
  options.on_progress = [&](double share) { progress.show(share); };
  try {
    return read_trace(path, options);
  } catch (const std::exception&) {
    throw Error(fmt::format("{}: {}", name_of(path), current_failure()));
  }
}

void tell_notices(const std::filesystem::path& path, const Trace& trace) {
  for (const Notice& notice : trace.notices.list()) {
    if (notice.affects_results()) tell(fmt::format("{}: {}", name_of(path), notice.message()));
  }
}

}  // namespace peakscope::cli
