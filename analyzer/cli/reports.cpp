// The report command, for one trace or many.

#include <fmt/core.h>
#include <tbb/parallel_for_each.h>
#include <tbb/task_arena.h>

#include <map>
#include <mutex>
#include <set>

#include "analyzer/cli/commands.hpp"
#include "analyzer/cli/desktop.hpp"
#include "analyzer/cli/files.hpp"
#include "analyzer/cli/terminal.hpp"
#include "analyzer/present/names.hpp"
#include "analyzer/present/units.hpp"
#include "analyzer/report/html.hpp"
#include "formats/io/output.hpp"
#include "formats/model/error.hpp"
#include "formats/read_trace.hpp"

namespace peakscope::cli {
namespace {

namespace fs = std::filesystem;

struct Job {
  fs::path trace;
  fs::path page;
  std::vector<Cell> summary;
  std::string failure;
};

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

/// A folder of a training run also holds checkpoints and logs, which are not worth an error each.
bool is_named_like_trace(const fs::path& path) {
  const std::string name = lower_case(path.filename());
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  const bool is_just_compressed = (name.ends_with(".gz") || name.ends_with(".zst")) && !path.stem().has_extension();
  return !name.starts_with('.') && !has(".jsonl") &&
         (is_just_compressed || has(".json") || has(".trace") || has(".pickle") || has(".pkl") || has(".pks"));
}

std::vector<fs::path> find_traces(const std::vector<fs::path>& arguments) {
  std::vector<fs::path> traces;
  for (const fs::path& argument : arguments) {
    if (std::error_code unreadable; !is_directory(argument, unreadable)) {
      traces.push_back(argument);
      continue;
    }
    std::set<fs::path> found;
    for (const auto& entry :
         fs::recursive_directory_iterator(argument, fs::directory_options::skip_permission_denied)) {
      if (std::error_code broken; entry.is_regular_file(broken) && is_named_like_trace(entry)) found.insert(entry);
    }
    if (found.empty())
      throw Error(fmt::format("{}: no .json, .trace, .pks or .pickle file in this folder", argument.string()));
    traces.insert(traces.end(), found.begin(), found.end());
  }
  return traces;
}

/// Gives each trace a page whose name is safe in a link, and its own even where letter case does not count.
std::vector<Job> plan_jobs(const std::vector<fs::path>& traces, const fs::path& folder) {
  constexpr size_t kLongestStem = 100;
  std::map<std::string, int> uses{{"index", 1}};
  std::vector<Job> jobs;
  for (const fs::path& trace : traces) {
    const std::string name = trace.filename();
    std::string stem =
        name.substr(0, std::min({name.find(".json"), name.find(".trace"), name.rfind('.'), kLongestStem}));
    std::ranges::replace_if(stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
    if (stem.empty()) stem = "trace";
    const int use = ++uses[lower_case(stem)];
    jobs.push_back({trace, folder / (use == 1 ? stem + ".html" : fmt::format("{}.{}.html", stem, use))});
  }
  return jobs;
}

Report write_report(const Trace& trace, const Job& job, const Arguments& arguments) {
  tell_notices(job.trace, trace);
  Report report =
      make_report(trace, select(trace, arguments.selection), job.trace.filename().string(), arguments.report);
  write_file(job.page, report.html);
  return report;
}

void draw(const std::vector<Picture>& pictures, const InputGuard& guard) {
  for (const Picture& picture : pictures) guard.check(picture.path);
  draw_pictures(pictures);
}

int report_one(const Arguments& arguments) {
  const InputGuard guard(arguments.traces);
  guard.check(arguments.output);
  if (arguments.png && arguments.output == "-") throw Error("--png needs a file name after -o");
  const Job job{arguments.traces[0], arguments.output};
  Report report = write_report(load(job.trace, arguments.read), job, arguments);
  if (job.page == "-") return kDone;
  print(printable(job.page.string()) + '\n');
  if (!arguments.png) return kDone;
  const std::vector<Picture> pictures = pictures_beside(job.page, std::move(report.charts));
  draw(pictures, guard);
  for (const Picture& picture : pictures) print(printable(picture.path.string()) + '\n');
  return kDone;
}

class Batch {
 public:
  explicit Batch(const Arguments& arguments)
      : arguments_(arguments), traces_(find_traces(arguments.traces)), jobs_(plan_jobs(traces_, arguments.output)) {}

  /// Small files run side by side and share the memory limit. A large one has every core and the limit to itself.
  void run() {
    constexpr uintmax_t kSmallFile = uintmax_t{4} << 20;
    const auto is_small = [](const Job& job) {
      std::error_code unknown;
      return file_size(job.trace, unknown) <= kSmallFile;
    };
    std::vector<Job*> small;
    std::vector<Job*> large;
    for (Job& job : jobs_) (is_small(job) ? small : large).push_back(&job);
    ReadOptions shared = arguments_.read;
    shared.memory_limit /= tbb::this_task_arena::max_concurrency();
    tbb::parallel_for_each(small, [&](Job* job) { tbb::this_task_arena::isolate([&] { run_job(*job, shared); }); });
    for (Job* job : large) run_job(*job, arguments_.read);
    draw(pictures_, guard_);
  }

  int write_index() const {
    Grid reports{.fields = summary_fields()};
    reports.fields.insert(reports.fields.begin(), {"", "Trace"});
    Grid failures{.fields = {{"", "Trace"}, {"", "Reason"}}};
    std::vector<std::string> links;
    for (const Job& job : jobs_) {
      if (job.failure.empty()) {
        links.push_back(job.page.filename());
        reports.rows.push_back(job.summary);
        reports.rows.back().insert(reports.rows.back().begin(), job.trace.string());
      } else {
        failures.rows.push_back({job.trace.string(), job.failure});
      }
    }
    const std::string title = count_of(std::ssize(jobs_), "trace");
    std::string body =
        html::element("h1", title) + "<section data-sorted>" + html::table(reports, links) + "</section>";
    if (!failures.rows.empty()) body += html::element("h2", "Without a report") + html::table(failures);
    const fs::path index = arguments_.output / "index.html";
    guard_.check(index);
    write_file(index, html::page(title, body, "[]"));
    print(printable(index.string()) + '\n');
    return failures.rows.empty() ? kDone : kBadInput;
  }

 private:
  void run_job(Job& job, const ReadOptions& options) {
    constexpr size_t kMostPendingPictures = 64;
    std::vector<Picture> pictures;
    try {
      guard_.check(job.page);
      Report report = write_report(read_trace(job.trace, options), job, arguments_);
      job.summary = std::move(report.summary);
      if (arguments_.png) pictures = pictures_beside(job.page, std::move(report.charts));
    } catch (const std::exception&) {
      job.failure = current_failure();
      tell(fmt::format("{}: {}", job.trace.string(), job.failure));
    }
    const std::scoped_lock lock(mutex_);
    progress_.show(static_cast<double>(++finished_) / static_cast<double>(jobs_.size()));
    std::ranges::move(pictures, std::back_inserter(pictures_));
    if (pictures_.size() >= kMostPendingPictures) draw(std::exchange(pictures_, {}), guard_);
  }

  const Arguments& arguments_;
  std::vector<fs::path> traces_;
  InputGuard guard_{traces_};
  std::vector<Job> jobs_;
  std::mutex mutex_;
  std::vector<Picture> pictures_;
  Progress progress_{"Writing reports"};
  size_t finished_ = 0;
};

}  // namespace

int run_report(const Arguments& arguments) {
  if (!arguments.report.sort.empty()) find_measure(arguments.report.sort);
  std::error_code error;
  if (arguments.traces.size() == 1 && !is_directory(arguments.traces[0], error) &&
      !is_directory(arguments.output, error) && arguments.output.has_filename()) {
    return report_one(arguments);
  }
  Batch batch(arguments);
  create_directories(arguments.output, error);
  if (error) throw Error(fmt::format("cannot make the folder {}: {}", arguments.output.string(), error.message()));
  batch.run();
  return batch.write_index();
}

}  // namespace peakscope::cli
