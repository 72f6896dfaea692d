#pragma once

#include <filesystem>
#include <mutex>

#include "analyzer/analysis/findings.hpp"
#include "analyzer/analysis/lanes.hpp"
#include "analyzer/present/answer.hpp"
#include "formats/read_options.hpp"

namespace peakscope::gui {

/// A trace or a folder of ranks on one timeline, and what every selection of it needs. Threads share it as const.
struct Document {
  Document(std::filesystem::path source, const ReadOptions& options, std::string steps);

  std::filesystem::path path;
  std::string step_span;
  std::optional<Answer> ranks;  ///< For a folder.
  Trace trace;
  Selection whole;
  std::unique_ptr<Ownership> ownership;
  std::vector<TrackLanes> lanes;
  std::vector<int64_t> activity;
  mutable std::mutex input_mutex;  ///< Held while the file is read again.
};

/// All that the views show of one selection.
struct Analysis {
  Analysis(const Document& document, TimeRange range, const std::stop_token& stop);

  Selection selection;
  Table table;
  std::vector<DeviceReport> devices;
  GpuAnalysis gpus;
  std::vector<Finding> findings;
};

}  // namespace peakscope::gui
