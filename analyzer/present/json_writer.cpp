#include "analyzer/present/json_writer.hpp"

#include <utility>

#include "formats/json/text.hpp"
#include "formats/model/trace.hpp"

namespace peakscope {

JsonWriter& JsonWriter::key(std::string_view name) {
  text(name);
  out_ += ':';
  needs_comma_ = false;
  return *this;
}

void JsonWriter::text(std::string_view value) {
  raw("\"");
  json::append_escaped(out_, value);
  out_ += '"';
}

void JsonWriter::number(int64_t value) { raw(value == kAbsent ? "null" : std::to_string(value)); }

void JsonWriter::raw(std::string_view json) {
  if (std::exchange(needs_comma_, true)) out_ += ',';
  out_ += json;
}

void JsonWriter::close(char bracket) {
  out_ += bracket;
  needs_comma_ = true;
}

}  // namespace peakscope
