#include "analyzer/cli/output.hpp"

namespace peakscope::cli {

namespace {

bool is_for_people(OutputFormat format) { return format == OutputFormat::kText || format == OutputFormat::kMarkdown; }

}  // namespace

void print_grid(const Grid& grid, OutputFormat format, std::string_view json_key) {
  if (format == OutputFormat::kJson) {
    print_json([&](JsonWriter& json) { write_json(json.key(json_key), grid); });
  } else {
    print(format == OutputFormat::kCsv ? to_csv(grid) : to_text(grid, output_width()));
  }
}

void print_answer(Answer answer, const Arguments& arguments) {
  using enum OutputFormat;
  answer.limit_rows(answer_rows(arguments));
  const Section& section = answer.section(arguments.section);
  switch (arguments.format) {
    case kText: print(to_text(answer, output_width())); break;
    case kMarkdown: print(to_markdown(answer)); break;
    case kJson: print_json([&](JsonWriter& json) { write_members(json, answer); }); break;
    case kCsv: print(to_csv(section.grid));
  }
  if (is_for_people(arguments.format)) return;
  for (const std::string& remark : answer.remarks) tell(remark);
}

size_t answer_rows(const Arguments& arguments) {
  constexpr size_t kRowsForPeople = 6;
  return row_limit(arguments, is_for_people(arguments.format) ? kRowsForPeople : SIZE_MAX);
}

size_t row_limit(const Arguments& arguments, size_t usual) {
  return arguments.limit == 0 ? SIZE_MAX - 1 : arguments.limit.value_or(usual);
}

}  // namespace peakscope::cli
