#pragma once

#include <QObject>
#include <QThreadPool>
#include <functional>
#include <memory>
#include <stop_token>

#include "formats/model/error.hpp"

namespace peakscope::gui {

/// Runs work in the background, where only the latest request matters: a newer one cancels the one before.
class LatestJob : public QObject {
  Q_OBJECT

 public:
  LatestJob() { pool_.setMaxThreadCount(1); }
  ~LatestJob() override { cancel(); }

  /// `work` takes a stop token and runs on another thread, so it must own all that it uses. `deliver` gets its result
  /// on this one, unless it has been cancelled by then.
  template <typename Work, typename Deliver>
  void start(const Work& work, const Deliver& deliver) {
    cancel();
    stop_ = {};
    is_busy_ = true;
    pool_.start([this, work, deliver, stop = stop_.get_token()] {
      try {
        auto result = std::make_shared<decltype(work(stop))>(work(stop));
        finish(stop, [deliver, result] { deliver(std::move(*result)); });
      } catch (const std::exception&) {
        finish(stop, [this, cause = current_failure()] { emit failed(cause); });
      }
    });
  }

  void cancel() {
    stop_.request_stop();
    pool_.clear();
    is_busy_ = false;
  }
  bool is_busy() const { return is_busy_; }

 signals:
  void failed(const std::string& cause);

 private:
  void finish(const std::stop_token& stop, const std::function<void()>& then) {
    QMetaObject::invokeMethod(
        this,
        [this, stop, then] {
          if (stop.stop_requested()) return;
          is_busy_ = false;
          then();
        },
        Qt::QueuedConnection);
  }

  std::stop_source stop_;
  bool is_busy_ = false;
  QThreadPool pool_;  ///< Last, so that it waits for the work before the rest goes.
};

}  // namespace peakscope::gui
