#include "tests/gui/window_fixture.hpp"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QFileDialog>
#include <QLineEdit>
#include <QSettings>

#include "gui/model/text.hpp"
#include "gui/widgets/theme.hpp"

namespace peakscope::test {

Window::Window() {
  window.resize(1400, 900);
  window.show();
  window.activateWindow();
  EXPECT_TRUE(QTest::qWaitForWindowActive(&window));
}

void Window::open(const std::filesystem::path& path) {
  window.open(gui::name_of(path));
  settle();
  for (const auto* view : window.current()->findChildren<QAbstractItemView*>()) {
    new QAbstractItemModelTester(view->model(), QAbstractItemModelTester::FailureReportingMode::Fatal, view->model());
  }
}

void Window::settle() {
  ASSERT_TRUE(QTest::qWaitFor([&] { return window.current() == nullptr || !window.current()->is_busy(); }, 60'000));
  QCoreApplication::processEvents();
}

void Window::show_view(const QString& name) {
  trigger(name);
  settle();
}

void Window::trigger(const QString& action_text) {
  for (QAction* action : window.findChildren<QAction*>()) {
    if (action->text().remove('&').startsWith(action_text) && action->isEnabled()) return action->trigger();
  }
  FAIL() << "no such action: " << action_text.toStdString();
}

void Window::choose_file(const QString& path) {
  auto& dialog = find<QFileDialog>();
  dialog.findChild<QLineEdit*>("fileNameEdit")->setText(path);
  static_cast<QDialog&>(dialog).accept();
  QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
  settle();
}

void Window::click_cell(QAbstractItemView& view, const QModelIndex& index, bool twice) {
  view.scrollTo(index);
  QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.visualRect(index).center());
  if (twice) QTest::mouseDClick(view.viewport(), Qt::LeftButton, {}, view.visualRect(index).center());
}

void Window::drag(QWidget& widget, QPoint from, QPoint to) {
  QTest::mousePress(&widget, Qt::LeftButton, {}, from);
  QTest::mouseMove(&widget, to);
  QTest::mouseRelease(&widget, Qt::LeftButton, {}, to);
}

QStringList Window::column_of(const gui::GridTable& table, int column) {
  QStringList cells;
  for (int row = 0; row < table.model()->rowCount(); ++row)
    cells.push_back(table.model()->index(row, column).data().toString());
  return cells;
}

std::string Window::labels() {
  std::string text;
  for (const QLabel* label : window.findChildren<QLabel*>())
    text += label->isVisible() ? label->text().toStdString() + '\n' : "";
  return text;
}

}  // namespace peakscope::test

int main(int argc, char** argv) {
  const QTemporaryDir settings;
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qputenv("XDG_CONFIG_HOME", settings.path().toUtf8());
  qputenv("XDG_RUNTIME_DIR", settings.path().toUtf8());
  qInstallMessageHandler([](QtMsgType, const QMessageLogContext&, const QString& message) {
    // The offscreen platform remarks on each thing that a real desktop would do.
    if (!message.startsWith("This plugin does not support")) ADD_FAILURE() << message.toStdString();
  });
  testing::InitGoogleTest(&argc, argv);
  const QApplication application(argc, argv);
  QApplication::setOrganizationName("peakscope");
  QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
  peakscope::gui::apply_theme(false);
  return RUN_ALL_TESTS();
}
