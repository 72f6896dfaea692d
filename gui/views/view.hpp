#pragma once

#include <QWidget>

#include "gui/model/session.hpp"
#include "gui/widgets/grid_table.hpp"

namespace peakscope::gui {

/// One way to look at a session. A hidden view does no work until it is shown.
class View : public QWidget {
  Q_OBJECT

 public:
  explicit View(Session& session);

  /// What "Export table" writes.
  virtual Grid table() = 0;
  /// Whether it still waits for work of its own.
  virtual bool is_busy() const { return false; }
  /// Moves the keyboard to its search or filter, if it has one.
  virtual void start_search() {}

 protected:
  virtual void refresh(const std::shared_ptr<const Analysis>& analysis) = 0;
  void showEvent(QShowEvent* event) override;
  Session& session() const { return session_; }
  /// Has the session report this job's failures.
  void watch(const LatestJob& job) { connect(&job, &LatestJob::failed, &session_, &Session::failed); }

 private:
  void catch_up();

  Session& session_;
  std::weak_ptr<const Analysis> shown_;
};

}  // namespace peakscope::gui
