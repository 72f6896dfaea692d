#pragma once

#include <QImage>

#include "gui/app/trace_tab.hpp"

namespace peakscope::gui {

/// Throws Error.
void write_png(const QImage& image, const std::filesystem::path& path);

struct Export {
  const char* title;
  const char* filter;
  const char* suffix;
  /// Takes what it needs from a loaded tab, and returns the work of writing it, which any thread may do.
  std::function<void()> (*prepare)(TraceTab& tab, const std::filesystem::path& target);
};

std::span<const Export> exports();

}  // namespace peakscope::gui
