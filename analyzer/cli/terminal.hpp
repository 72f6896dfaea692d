#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace peakscope::cli {

/// The columns that standard output has. A file or pipe has room for every column.
size_t output_width();

/// Writes to standard output. Throws Error if it cannot.
void print(std::string_view text);

/// One line on standard error.
void tell(std::string_view message);

/// Shows how far slow work has come, if standard error is a terminal, and wipes it at the end.
class Progress {
 public:
  explicit Progress(std::string activity) : activity_(std::move(activity)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(double share);

 private:
  using Clock = std::chrono::steady_clock;
  std::string activity_;
  Clock::time_point next_ = Clock::now() + std::chrono::milliseconds(250);
  bool is_shown_ = false;
};

}  // namespace peakscope::cli
