#pragma once

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>
#include <QSplitter>

namespace peakscope::gui {

/// Widgets in a row. A null takes the spare room.
QHBoxLayout* row_of(std::initializer_list<QWidget*> widgets);

/// A label that never takes its text for markup, and never widens the window.
QLabel* plain_label(const QString& text = "");
QLabel* heading(const QString& text);

QScrollArea* scrolling(QWidget* content);

/// Keeps the user's division under `name`. Until there is one, the parts share the room by their weights.
QSplitter* remembered_splitter(const QString& name, Qt::Orientation orientation,
                               std::initializer_list<std::pair<QWidget*, int>> parts);

template <typename OnClick>
QPushButton* button(const QString& text, const QString& tip, OnClick on_click) {
  auto* made = new QPushButton(text);
  made->setObjectName(text);
  made->setToolTip(tip);
  QObject::connect(made, &QPushButton::clicked, made, std::move(on_click));
  return made;
}

}  // namespace peakscope::gui
