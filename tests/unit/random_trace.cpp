#include "tests/unit/random_trace.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace peakscope::test {
namespace {

std::string pick(std::mt19937& random, const std::vector<std::string>& choices) {
  return choices[random() % choices.size()];
}

std::string random_time(std::mt19937& random, int most) {
  const std::string plain = fmt::format("{}.{:03}", between(random, 1, most), between(random, 0, 999));
  return pick(random, {plain, plain, plain, '"' + plain + '"', plain + "e0", std::to_string(between(random, 1, most))});
}

Members random_event(std::mt19937& random) {
  const std::string phase =
      pick(random, {"X", "X", "X", "X", "B", "E", "i", "memory", "memory", "C", "b", "e", "s", "f", "M"});
  std::string name = pick(random, {R"("aten::mm")", R"("aten::add")", R"("é 漢 \ud83d\ude00")", R"("a \"b\" \\")",
                                   R"("},{\"ph\":\"X\"}]")"});
  std::string args = pick(random, {"{}", R"({"Input Dims": [[2, 3], [3, 4]]})",
                                   R"({"inner":[{"a":1},{"ph":"X","ts":1,"dur":2},{"name":"]"}]})"});
  if (phase == "memory") {
    name = R"("[memory]")";
    args = fmt::format(R"({{"Device Type":{},"Device Id":0,"Addr":{},"Bytes":{}}})", between(random, 0, 1),
                       between(random, 1, 5), between(random, -500, 500));
  } else if (phase == "C") {
    args = fmt::format(R"({{"value":{}.5}})", between(random, 0, 9));
  } else if (phase == "M") {
    name = R"("thread_name")";
    args = R"({"name":"worker"})";
  }
  Members event{{"ph", phase == "memory" ? R"("i")" : '"' + phase + '"'},
                {"cat", pick(random, {R"("cpu_op")", R"("python_function")", R"("other")"})},
                {"name", name},
                {"pid", "1"},
                {"tid", pick(random, {"1", R"("1")", "2", "-3"})},
                {"ts", random_time(random, 200)},
                {"id", std::to_string(between(random, 1, 2))},
                {"args", args}};
  if (phase == "X") event.emplace_back("dur", random_time(random, 40));
  return event;
}

}  // namespace

int between(std::mt19937& random, int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); }

std::vector<Members> random_events(std::mt19937& random, int count) {
  std::vector<Members> events(count);
  for (Members& event : events) event = random_event(random);
  return events;
}

LaidOut lay_out(std::mt19937& random, std::vector<Members> events) {
  const std::string gap = pick(random, {"", " ", "\n    ", "\r\n\t"});
  const bool is_bare = between(random, 0, 2) == 0;
  const bool shuffles = between(random, 0, 1) == 0;
  LaidOut out{.text = is_bare ? "[" : fmt::format(R"({{"note":{{"a":[1]}},{0}"traceEvents"{0}:{0}[)", gap)};
  out.array_start = out.text.size();
  for (Members& event : events) {
    if (shuffles) std::ranges::shuffle(event, random);
    out.text += (out.event_ends.empty() ? "" : ",") + gap + '{';
    for (const auto& [key, value] : event) out.text += fmt::format(R"({0}"{1}":{0}{2},)", gap, key, value);
    out.text.back() = '}';
    out.event_ends.push_back(out.text.size());
  }
  out.text += gap + (is_bare ? "]" : R"(],"displayTimeUnit":"ms"})");
  return out;
}

}  // namespace peakscope::test
