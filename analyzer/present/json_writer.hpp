#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace peakscope {

/// Writes compact JSON, and the commas in it.
class JsonWriter {
 public:
  JsonWriter& key(std::string_view name);
  void text(std::string_view value);
  /// kAbsent becomes null.
  void number(int64_t value);
  void boolean(bool value) { raw(value ? "true" : "false"); }
  void raw(std::string_view json);

  template <typename WriteMembers>
  void object(WriteMembers write_members) {
    raw("{");
    needs_comma_ = false;
    write_members();
    close('}');
  }

  template <typename Range, typename WriteElement>
  void array(const Range& range, WriteElement write_element) {
    raw("[");
    needs_comma_ = false;
    for (const auto& element : range) write_element(element);
    close(']');
  }

  /// An array with an object for each element.
  template <typename Range, typename WriteMembers>
  void objects(const Range& range, WriteMembers write_members) {
    array(range, [&](const auto& element) { object([&] { write_members(element); }); });
  }

  const std::string& str() const { return out_; }

 private:
  void close(char bracket);

  std::string out_;
  bool needs_comma_ = false;
};

}  // namespace peakscope
