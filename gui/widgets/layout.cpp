#include "gui/widgets/layout.hpp"

#include <QSettings>

namespace peakscope::gui {

QHBoxLayout* row_of(std::initializer_list<QWidget*> widgets) {
  auto* row = new QHBoxLayout;
  for (QWidget* widget : widgets) widget != nullptr ? row->addWidget(widget) : row->addStretch(1);
  return row;
}

QLabel* plain_label(const QString& text) {
  auto* label = new QLabel(text);
  label->setTextFormat(Qt::PlainText);
  label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  return label;
}

QLabel* heading(const QString& text) {
  QLabel* label = plain_label(text);
  QFont font = label->font();
  font.setBold(true);
  label->setFont(font);
  return label;
}

QScrollArea* scrolling(QWidget* content) {
  auto* area = new QScrollArea;
  area->setWidget(content);
  area->setWidgetResizable(true);
  area->setFrameShape(QFrame::NoFrame);
  return area;
}

QSplitter* remembered_splitter(const QString& name, Qt::Orientation orientation,
                               std::initializer_list<std::pair<QWidget*, int>> parts) {
  auto* splitter = new QSplitter(orientation);
  QList<int> sizes;
  for (const auto& [widget, weight] : parts) {
    splitter->addWidget(widget);
    sizes.push_back(weight * 1000);
  }
  splitter->setSizes(sizes);
  splitter->restoreState(QSettings().value("layout/" + name).toByteArray());
  QObject::connect(splitter, &QSplitter::splitterMoved, splitter,
                   [=] { QSettings().setValue("layout/" + name, splitter->saveState()); });
  return splitter;
}

}  // namespace peakscope::gui
