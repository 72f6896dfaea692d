#include "analyzer/report/charts.hpp"

#include <fmt/format.h>

#include "analyzer/analysis/memory_timeline.hpp"
#include "analyzer/text/names.hpp"
#include "analyzer/text/units.hpp"

namespace peakscope {
namespace {

constexpr size_t kNameWidth = 60;

// In the order of Category. After Okabe and Ito's palette, which colour-blind people can tell apart.
constexpr std::array<std::string_view, kCategoryCount> kColours = {
    "#9aa3ad", "#0072b2", "#009e73", "#e3cf2e", "#e69f00", "#56b4e9", "#8667c9", "#cc79a7", "#8c7b6b"};

void write_numbers(JsonWriter& json, const std::vector<int64_t>& numbers, int64_t origin = 0) {
  json.array(numbers, [&](int64_t number) { json.number(number - origin); });
}

void write_stacking(JsonWriter& json, const Stacking& stacking) {
  json.key("by").text(facet_name(stacking.facet));
  size_t place = 0;
  json.key("layers").objects(stacking.layers, [&](const Layer& layer) {
    json.key("name").text(shorten(layer.name, kNameWidth));
    json.key("colour").text(colour_of(layer.name, place++));
    write_numbers(json.key("bytes"), layer.bytes);
  });
}

void write_flame(JsonWriter& json, const FlameNode& node, std::string_view colour, Unit unit) {
  json.key("name").text(shorten(node.name, 2 * kNameWidth));
  json.key("size").number(node.size);
  json.key("colour").text(colour);
  json.key("children").objects(node.children, [&](const FlameNode& child) {
    write_flame(json, child, flame_colour(child, colour, unit), unit);
  });
}

/// At most about `most` of `items`, evenly spread.
template <typename T>
std::vector<T> spread(const std::vector<T>& items, size_t most) {
  std::vector<T> some;
  for (size_t index = 0; index < items.size(); index += (items.size() / most) + 1) some.push_back(items[index]);
  return some;
}

void write_marks(JsonWriter& json, const Selection& selection, const DeviceReport& report, Nanoseconds origin) {
  json.key("steps").objects(spread(selection.steps, 200), [&](const Step& step) {
    json.key("label").text(fmt::format("step {}", step.number));
    json.key("time").number(selection.range.clamp(step.range.from) - origin);
  });
  json.key("peak").object([&] {
    json.key("label").text("peak " + format_bytes(report.peak()));
    json.key("time").number(report.at_peak.time - origin);
    json.key("bytes").number(report.peak());
  });
  std::vector<std::pair<std::string, Nanoseconds>> alarms;
  for (const OutOfMemory& event : spread(report.out_of_memory, 10)) alarms.emplace_back("out of memory", event.time);
  if (const Leaks& leaks = report.leaks; !leaks.by_slices && !leaks.piles.empty()) {
    alarms.emplace_back(format_bytes(total_bytes(leaks.piles)) + " piled up",
                        selection.range.clamp(selection.steps.back().range.to));
  }
  json.key("alarms").objects(alarms, [&](const auto& alarm) {
    json.key("label").text(alarm.first);
    json.key("time").number(alarm.second - origin);
  });
}

}  // namespace

std::string_view colour_of(std::string_view name, size_t place) {
  for (size_t index = 0; index < kCategoryCount; ++index) {
    if (name == category_name(static_cast<Category>(index))) return kColours[index];
  }
  return name == "other" ? kColours.back() : kColours[1 + (place % (kCategoryCount - 2))];
}

std::string_view flame_colour(const FlameNode& node, std::string_view parents_colour, Unit unit) {
  return unit == Unit::kBytes && !parents_colour.empty() ? parents_colour : colour_of(node.name, node.name.size());
}

Chart flame_chart(const FlameNode& root, Unit unit) {
  JsonWriter json;
  json.object([&] {
    json.key("unit").text(unit == Unit::kBytes ? "bytes" : "time");
    json.key("root").object([&] { write_flame(json, root, "", unit); });
  });
  return {"", json.str()};
}

Chart overlay_chart(const DeviceChange& device) {
  std::vector<const DeviceProfile*> sides{device.before, device.after};
  std::erase(sides, nullptr);
  JsonWriter json;
  json.object([&] {
    json.key("curves").objects(sides, [&](const DeviceProfile* side) {
      const bool is_before = side == device.before;
      json.key("name").text(fmt::format("{}, peak {}", is_before ? "before" : "after", format_bytes(side->peak)));
      json.key("colour").text(kColours[is_before ? 5 : 4]);
      write_numbers(json.key("times"), side->curve.times);
      write_numbers(json.key("bytes"), side->curve.allocated);
    });
  });
  return {"", json.str()};
}

Chart memory_chart(const Ownership& ownership, const Selection& selection, const DeviceReport& report, Facet stack_by,
                   size_t columns) {
  const Trace& trace = ownership.trace;
  const MemoryTimeline timeline = make_timeline(ownership, report, selection.visible(trace), columns);
  const auto shown = std::ranges::find(timeline.stackings, stack_by, &Stacking::facet);
  JsonWriter json;
  json.object([&] {
    json.key("kind").text("memory");
    json.key("title").text("Memory on " + report.device.name());
    write_numbers(json.key("times"), timeline.times, trace.range.from);
    write_numbers(json.key("allocated"), timeline.allocated);
    write_numbers(json.key("reserved"), timeline.reserved);
    json.key("stackings").objects(timeline.stackings, [&](const Stacking& stacking) {
      write_stacking(json, stacking);
    });
    json.key("shown").number(shown == timeline.stackings.end() ? 0 : shown - timeline.stackings.begin());
    write_marks(json, selection, report, trace.range.from);
  });
  std::string suffix = report.device.name();
  std::erase_if(suffix, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '_'; });
  return {suffix, json.str()};
}

Chart operator_chart(const Table& table, const Measure& sorted_by) {
  constexpr size_t kMostBars = 12;
  size_t count = 0;
  while (count < std::min(kMostBars, table.rows.size()) && sorted_by.of(table.rows[count]) > 0) ++count;
  JsonWriter json;
  json.object([&] {
    json.key("kind").text("bars");
    json.key("title").text(fmt::format("Top operators: {}", sorted_by.field.title));
    json.key("colour").text(kColours[1]);
    json.key("bars").objects(std::span(table.rows).first(count), [&](const Row& row) {
      json.key("name").text(shorten(row.name, kNameWidth));
      json.key("value").number(sorted_by.of(row));
      json.key("label").text(format_cell(sorted_by.of(row), sorted_by.field.unit));
    });
  });
  return {"operators", json.str()};
}

}  // namespace peakscope
