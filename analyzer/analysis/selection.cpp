#include "analyzer/analysis/selection.hpp"

#include <fmt/core.h>

#include <charconv>

#include "analyzer/present/units.hpp"
#include "formats/model/error.hpp"
#include "formats/model/roles.hpp"

namespace peakscope {
namespace {

/// For each label, its step's number, or kAbsent if it marks no step.
std::vector<int64_t> step_numbers(const Trace& trace, std::string_view step_span) {
  std::vector<int64_t> numbers(trace.labels.size(), kAbsent);
  for (size_t index = 0; index < numbers.size(); ++index) {
    const Label& label = trace.labels[index];
    const std::string_view name = trace.strings[label.name];
    if (step_span.empty() && label.role == Role::kStep) {
      std::from_chars(name.begin() + kStepPrefix.size(), name.end(), numbers[index]);
    } else if (!step_span.empty() && name == step_span && is_host(label.kind)) {
      numbers[index] = 0;
    }
  }
  return numbers;
}

/// A merged trace has each step once for every rank.
void join_copies(std::vector<Step>& steps) {
  std::vector<Step> joined;
  for (const Step& step : steps) {
    if (!joined.empty() && joined.back().number == step.number && step.range.from < joined.back().range.to) {
      joined.back().range.to = std::max(joined.back().range.to, step.range.to);
    } else {
      joined.push_back(step);
    }
  }
  steps = std::move(joined);
}

std::vector<Step> find_steps(const Trace& trace, std::string_view step_span) {
  const std::vector<int64_t> numbers = step_numbers(trace, step_span);
  if (std::ranges::all_of(numbers, [](int64_t number) { return number == kAbsent; })) return {};
  std::vector<Step> steps;
  for (const Track& track : trace.tracks) {
    if (track.kind == TrackKind::kDevice) continue;
    for (const Span& span : track.spans) {
      if (numbers[span.label] != kAbsent) steps.push_back({numbers[span.label], {span.start, span.end}});
    }
  }
  std::ranges::stable_sort(steps, {}, [](const Step& step) { return step.range.from; });
  if (step_span.empty()) {
    join_copies(steps);
  } else {
    for (int64_t number = 0; Step & step : steps) step.number = number++;
  }
  return steps;
}

TimeRange range_of_step(const std::vector<Step>& steps, int64_t number) {
  if (steps.empty()) throw Error("this trace has no ProfilerStep spans; name another span with --step-span");
  const auto found = std::ranges::find(steps, number, &Step::number);
  if (found != steps.end()) return found->range;
  const auto [first, last] = std::ranges::minmax(steps, {}, &Step::number);
  throw Error(fmt::format("there is no step {}; the steps run from {} to {}", number, first.number, last.number));
}

}  // namespace

Selection Selection::narrowed(TimeRange part) const {
  Selection narrow{.range = part};
  std::ranges::copy_if(steps, std::back_inserter(narrow.steps),
                       [&](const Step& step) { return part.overlaps(step.range.from, step.range.to); });
  return narrow;
}

Selection select(const Trace& trace, const SelectionRequest& request) {
  Selection selection{.steps = find_steps(trace, request.step_span)};
  if (!request.step_span.empty() && selection.steps.empty()) {
    throw Error(fmt::format("no span is named \"{}\"", request.step_span));
  }
  TimeRange& range = selection.range;
  if (request.step) range = range_of_step(selection.steps, *request.step);
  if (request.from) range.from = std::max(range.from, trace.range.from + *request.from);
  if (request.to) range.to = std::min(range.to, trace.range.from + *request.to);
  if (range.from > trace.range.to) {
    throw Error(fmt::format("the trace ends at {}", format_time(trace.range.to - trace.range.from)));
  }
  if (range.from > range.to) throw Error("the selection is empty: it ends before it starts");
  return selection.narrowed(range);
}

}  // namespace peakscope
