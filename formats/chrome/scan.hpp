#pragma once

#include <functional>

#include "formats/chrome/envelope.hpp"
#include "formats/chrome/window.hpp"
#include "formats/read_options.hpp"

namespace peakscope::chrome {

struct ScanResult {
  Envelope envelope;
  Notices notices;
  uint64_t text_bytes = 0;
};

using BatchFactory = std::function<std::unique_ptr<EventBatch>()>;

/// Streams every event of a Chrome trace through batches that are filled on all cores and committed in file order.
///
/// The text is cut into windows at guessed event boundaries. A guess is proven when the window before it ends with a
/// whole event. Otherwise the later window's batch is dropped, and its text is parsed again behind the remainder.
ScanResult scan_events(Input& input, const ReadOptions& options, const BatchFactory& make_batch);

}  // namespace peakscope::chrome
