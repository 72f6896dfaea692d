#include "analyzer/cli/files.hpp"

#include <fmt/format.h>

#include "analyzer/cli/terminal.hpp"
#include "formats/read_trace.hpp"

namespace peakscope::cli {

Trace load(const std::filesystem::path& path, ReadOptions options) {
  Progress progress("Reading " + input_name(path));
  options.on_progress = [&](double share) { progress.show(share); };
  return naming_loader(options)(path);
}

void tell_notices(const std::filesystem::path& path, const Trace& trace) {
  for (const Notice& notice : trace.notices.list()) {
    if (notice.affects_results()) tell(fmt::format("{}: {}", input_name(path), notice.message()));
  }
}

Loader telling_loader(const ReadOptions& options) {
  return [options](const std::filesystem::path& path) {
    Trace trace = load(path, options);
    tell_notices(path, trace);
    return trace;
  };
}

}  // namespace peakscope::cli
