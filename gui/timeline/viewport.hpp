#pragma once

#include <algorithm>
#include <cmath>

#include "formats/model/trace.hpp"

namespace peakscope::gui {

/// Maps times to the horizontal pixels of the timeline. It never leaves the trace.
class Viewport {
 public:
  explicit Viewport(TimeRange whole)
      : origin_(whole.from), whole_(std::max(static_cast<double>(whole.to - whole.from), kShortest)), length_(whole_) {}

  void set_pixels(double left, double width) {
    left_ = left;
    width_ = std::max(width, 1.0);
  }
  double left() const { return left_; }
  double right() const { return left_ + width_; }
  double width() const { return width_; }
  Nanoseconds origin() const { return origin_; }
  double nanoseconds_per_pixel() const { return length_ / width_; }

  double x_of(Nanoseconds time) const {
    return left_ + ((static_cast<double>(time - origin_) - start_) * width_ / length_);
  }
  Nanoseconds time_at(double x) const {
    return origin_ + std::llround(start_ + ((x - left_) * nanoseconds_per_pixel()));
  }
  TimeRange visible() const { return {time_at(left_), time_at(right())}; }

  /// The same pixels, showing the whole trace.
  Viewport zoomed_out() const {
    Viewport all = *this;
    all.set(0, whole_);
    return all;
  }
  /// A factor above 1 zooms in. The time at `x` stays there.
  void zoom(double factor, double x) {
    const double length = std::clamp(length_ / factor, kShortest, whole_);
    set(start_ + ((length_ - length) * (x - left_) / width_), length);
  }
  void pan(double pixels) { set(start_ + (pixels * nanoseconds_per_pixel()), length_); }
  void centre_on(Nanoseconds time) { set(static_cast<double>(time - origin_) - (length_ / 2), length_); }
  /// Makes `range` fill this share of the width.
  void fit(TimeRange range, double share) {
    set(start_, static_cast<double>(range.to - range.from) / share);
    centre_on(range.from + ((range.to - range.from) / 2));
  }

 private:
  static constexpr double kShortest = 10;

  void set(double start, double length) {
    length_ = std::clamp(length, kShortest, whole_);
    start_ = std::clamp(start, 0.0, whole_ - length_);
  }

  Nanoseconds origin_;
  double whole_;
  double start_ = 0;  ///< From `origin_`, where a double still has every nanosecond.
  double length_;
  double left_ = 0;
  double width_ = 1;
};

}  // namespace peakscope::gui
