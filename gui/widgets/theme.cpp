#include "gui/widgets/theme.hpp"

#include <QApplication>
#include <QPainter>
#include <QToolTip>

namespace peakscope::gui {

void apply_theme(bool dark) {
  struct Entry {
    QPalette::ColorRole role;
    QRgb light, dark;
  };
  constexpr auto kEntries = std::to_array<Entry>({
      {QPalette::Base, 0xFFFFFF, 0x14181E},
      {QPalette::AlternateBase, 0xF4F6F8, 0x1A1F27},
      {QPalette::Text, 0x1B2330, 0xE4E8EE},
      {QPalette::WindowText, 0x1B2330, 0xE4E8EE},
      {QPalette::ButtonText, 0x1B2330, 0xE4E8EE},
      {QPalette::PlaceholderText, 0x5D6878, 0x9AA5B4},
      {QPalette::Mid, 0xD3D9E0, 0x37414F},
      {QPalette::Link, 0x0065A0, 0x6CBDF0},
      {QPalette::Highlight, 0x0072B2, 0x1F6FA5},
      {QPalette::HighlightedText, 0xFFFFFF, 0xFFFFFF},
      {QPalette::ToolTipBase, 0xFFFFFF, 0x2A323E},
      {QPalette::ToolTipText, 0x1B2330, 0xE4E8EE},
  });
  QPalette palette(QColor(dark ? 0x2A323E : 0xF4F6F8), QColor(dark ? 0x20262F : 0xEEF1F4));
  for (const Entry& entry : kEntries) palette.setColor(entry.role, QColor(dark ? entry.dark : entry.light));
  for (const auto role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText}) {
    palette.setColor(QPalette::Disabled, role, blend(palette.text().color(), palette.window().color(), 0.6));
  }
  QApplication::setStyle("Fusion");
  QApplication::setPalette(palette);
  QToolTip::setPalette(palette);
}

bool is_dark(const QPalette& palette) { return palette.base().color().lightness() < 128; }

QColor blend(const QColor& from, const QColor& to, double share) {
  const auto mix = [&](int low, int high) { return static_cast<int>(low + ((high - low) * share)); };
  return {mix(from.red(), to.red()), mix(from.green(), to.green()), mix(from.blue(), to.blue())};
}

QColor alarm_colour(const QPalette& palette) { return {QRgb{is_dark(palette) ? 0xFF9259U : 0xC2410CU}}; }

void draw_empty_text(QPainter& painter, const QWidget& view, const QString& text) {
  painter.setPen(view.palette().placeholderText().color());
  painter.drawText(view.rect().adjusted(24, 4, -24, -4), Qt::AlignCenter | Qt::TextWordWrap, text);
}

}  // namespace peakscope::gui
