#include "gui/views/answers.hpp"

#include <QComboBox>
#include <QJsonDocument>

#include "analyzer/present/diff_view.hpp"
#include "analyzer/present/gpu_view.hpp"
#include "analyzer/report/charts.hpp"
#include "gui/charts/memory_plot.hpp"
#include "gui/model/text.hpp"
#include "gui/widgets/layout.hpp"

namespace peakscope::gui {
namespace {

struct Comparison {
  Answer answer;
  std::vector<std::pair<std::string, Chart>> charts;  ///< With their devices.
};

Comparison compare(const Document& document, const std::filesystem::path& earlier, const std::stop_token& stop) {
  ReadOptions options;
  options.on_progress = [&](double /*share*/) { stop.stop_requested() ? throw Cancelled() : void(); };
  const auto load = [&](const std::filesystem::path& path) {
    return load_run(path, naming_loader(options), {.step_span = document.step_span}, {.stop = stop});
  };
  const Run before = load(earlier);
  const Run after = document.ranks
                        ? load(document.path)
                        : make_run(document.path, make_profile(document.trace, document.whole, {.stop = stop}));
  const Diff diff = compare_runs(before, after);
  Comparison comparison{diff_answer(before, after, diff)};
  for (const DeviceChange& device : diff.devices) comparison.charts.emplace_back(device.name(), overlay_chart(device));
  return comparison;
}

QWidget* make_overlay() {
  auto* devices = new QComboBox;
  devices->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  auto* plot = new MemoryPlot;
  QObject::connect(devices, &QComboBox::currentIndexChanged, plot,
                   [=] { plot->set_chart(devices->currentData().toJsonObject()); });
  auto* figure = new QWidget;
  auto* column = new QVBoxLayout(figure);
  column->setContentsMargins({});
  column->addLayout(row_of({devices, nullptr}));
  column->addWidget(plot, 1);
  return figure;
}

}  // namespace

AnswerView::AnswerView(Session& session, const QString& name, QWidget* figure)
    : View(session), panel_(new AnswerPanel(name, figure)) {
  (new QVBoxLayout(this))->addWidget(panel_);
}

GpuView::GpuView(Session& session) : AnswerView(session, "gpu") {
  connect(&panel(), &AnswerPanel::row_activated, this, [this](std::string_view section, size_t row) {
    if (section == "gaps") emit this->session().show_gap(gaps_[row].after, gaps_[row].range);
  });
}

void GpuView::refresh(const std::shared_ptr<const Analysis>& analysis) {
  gaps_ = longest_gaps(analysis->gpus);
  panel().set_answer(gpu_answer(session().trace(), analysis->selection, analysis->gpus));
}

RanksView::RanksView(Session& session, const Answer& ranks) : AnswerView(session, "ranks") {
  panel().set_answer(ranks);
}

DiffView::DiffView(Session& session, const std::filesystem::path& before)
    : AnswerView(session, "diff", make_overlay()) {
  connect(&comparing_, &LatestJob::failed, this,
          [this](const std::string& cause) { panel().set_message(plain(cause)); });
  watch(comparing_);
  const auto work = [document = session.document(), before](const std::stop_token& stop) {
    return compare(*document, before, stop);
  };
  comparing_.start(work, [this](const Comparison& comparison) {
    panel().set_answer(comparison.answer);
    auto* devices = findChild<QComboBox*>();
    for (const auto& [device, chart] : comparison.charts)
      devices->addItem(tr("Memory on %1").arg(plain(device)),
                       QJsonDocument::fromJson(QByteArray::fromStdString(chart.json)).object());
    devices->parentWidget()->setVisible(!comparison.charts.empty());
  });
}

}  // namespace peakscope::gui
