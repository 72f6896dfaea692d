#include <QApplication>
#include <QBuffer>
#include <QJsonDocument>
#include <QLoggingCategory>
#include <iostream>

#include "analyzer/present/names.hpp"
#include "formats/io/output.hpp"
#include "gui/charts/plots.hpp"

namespace {

/// Standard input holds a path and a chart for each picture, each ended by a zero.
void draw_requested_charts() {
  constexpr int kQuickCompression = 80;
  for (std::string path, json; std::getline(std::cin, path, '\0') && std::getline(std::cin, json, '\0');) {
    QBuffer png;
    const QJsonObject chart = QJsonDocument::fromJson(QByteArray::fromStdString(json)).object();
    if (!peakscope::gui::draw_chart(chart).save(&png, "PNG", kQuickCompression))
      throw std::runtime_error("cannot encode " + path);
    peakscope::write_file(path, png.data().toStdString());
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  try {
    if (argc != 2 || std::string_view(argv[1]) != "--draw-charts")
      throw std::runtime_error("run peakscope report --png");
    qputenv("QT_QPA_PLATFORM", "offscreen");
    QLoggingCategory::setFilterRules("*.warning=false");  // Qt warns of a desktop that is not needed here.
    const QApplication application(argc, argv);
    draw_requested_charts();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "peakscope-gui: " << peakscope::printable(error.what()) << '\n';
    return 2;
  }
}
