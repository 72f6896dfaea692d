#pragma once

#include <QImage>
#include <QJsonObject>

namespace peakscope::gui {

/// Draws a chart of analyzer/report/charts.hpp.
QImage draw_chart(const QJsonObject& chart);

}  // namespace peakscope::gui
