#pragma once

#include <QImage>
#include <QJsonObject>

class QCustomPlot;

namespace peakscope::gui {

/// Replaces what `plot` shows with a memory chart or an overlay, in the colours of its palette.
void draw_memory(QCustomPlot& plot, const QJsonObject& chart);

/// Draws a chart of analyzer/report/charts.hpp.
QImage draw_chart(const QJsonObject& chart);

}  // namespace peakscope::gui
