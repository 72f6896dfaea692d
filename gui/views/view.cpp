#include "gui/views/view.hpp"

namespace peakscope::gui {

View::View(Session& session) : session_(session) { connect(&session, &Session::analysed, this, &View::catch_up); }

void View::showEvent(QShowEvent* /*event*/) { catch_up(); }

void View::catch_up() {
  if (!isVisible() || shown_.lock() == session_.analysis()) return;
  shown_ = session_.analysis();
  refresh(session_.analysis());
}

}  // namespace peakscope::gui
