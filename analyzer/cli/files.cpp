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

void protect_inputs(const std::vector<std::filesystem::path>& inputs, const std::filesystem::path& output) {
  std::error_code missing;
  if (!exists(output, missing)) return;
  for (const std::filesystem::path& input : inputs) {
    if (equivalent(input == "-" ? "/dev/stdin" : input, output, missing)) {
      throw Error(fmt::format("{} is an input, which is never changed; name another output", output.string()));
    }
  }
}

std::string current_failure() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "not enough memory: the trace is past this process's memory limit";
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace peakscope::cli
