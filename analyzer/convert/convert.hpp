#pragma once

#include "analyzer/convert/renumbering.hpp"
#include "analyzer/runs/rank_files.hpp"
#include "formats/read_options.hpp"

namespace peakscope {

/// Writes traces as one file of strict Chrome JSON, with their memory curves as counters too. The fields around the
/// events are the first trace's. The caller commits `out`.
class TraceWriter {
 public:
  TraceWriter(OutputFile& out, ReadOptions options) : out_(out), options_(std::move(options)) {}

  /// `range` is on the shared timeline.
  void add(const Trace& trace, TimeRange range = {}, const Placement& placement = {});
  /// After at least one trace.
  void finish();

 private:
  OutputFile& out_;
  ReadOptions options_;
  EventArray events_{out_};
  std::optional<std::string> trailer_;  ///< Known after the first trace.
  int64_t next_process_ = 1;
};

void convert_trace(const Trace& trace, TimeRange range, const ReadOptions& options, OutputFile& out);

/// Writes a folder of ranks on one aligned timeline. It holds one rank at a time, and so reads each again.
RankFiles convert_ranks(const std::filesystem::path& folder, const Loader& load, const SelectionRequest& request,
                        const ReadOptions& options, OutputFile& out);

}  // namespace peakscope
