#pragma once

#include <QTextBrowser>

#include "gui/views/view.hpp"

namespace peakscope::gui {

/// The findings, each device's peak and each step's time. Each leads to its evidence.
class Overview : public View {
  Q_OBJECT

 public:
  explicit Overview(Session& session);
  Grid table() override;

 protected:
  void refresh(const std::shared_ptr<const Analysis>& analysis) override;
  void changeEvent(QEvent* event) override;

 private:
  void write_findings();
  void follow(const Finding& finding);

  std::shared_ptr<const Analysis> analysis_;
  QTextBrowser* findings_ = new QTextBrowser;
  GridTable* devices_ = new GridTable("devices");
  GridTable* steps_ = new GridTable("steps");
};

}  // namespace peakscope::gui
