#pragma once

#include <QColor>
#include <QWidget>

namespace peakscope::gui {

void apply_theme(bool dark);
bool is_dark(const QPalette& palette);

inline QColor faded(QColor colour, double opacity) {
  colour.setAlphaF(static_cast<float>(opacity));
  return colour;
}
QColor blend(const QColor& from, const QColor& to, double share);
QColor alarm_colour(const QPalette& palette);
/// Takes one of the analyzer's colours.
inline QColor colour_from(std::string_view name) { return {QLatin1String(name.data(), std::ssize(name))}; }

/// Says in the middle of a view why it is empty.
void draw_empty_text(QPainter& painter, const QWidget& view, const QString& text);

}  // namespace peakscope::gui
