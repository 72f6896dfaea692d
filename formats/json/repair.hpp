#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/json/tokens.hpp"
#include "formats/model/notices.hpp"

namespace peakscope::json {

/// Whether `brace` is the place of the last character in `}, {`.
bool follows_an_object(std::string_view text, size_t brace);

/// Rewrites almost-JSON as JSON, one object at a time. Valid text comes out unchanged.
/// docs/damage.md gives the rules.
class Repairer {
 public:
  enum class Outcome : uint8_t {
    kComplete,
    kIncomplete,  ///< The text ends inside the object, or what follows the text could change the reading.
    kUnreadable,
  };

  /// What may come after an object, which helps to tell where its last string ends.
  enum class Sequel : uint8_t { kJson, kAnyText };

  /// `offset` is where `text` lies in its file, and `is_final` says that nothing follows it.
  Repairer(const PaddedText& text, uint64_t offset, bool is_final)
      : text_(text.view()), offset_(offset), is_final_(is_final) {}

  /// Reads the object that opens at `start`. Throws Error if it is nested too deeply.
  Outcome read_object(size_t start, Sequel sequel = Sequel::kJson);
  /// Where the last read stopped.
  size_t position() const { return at_; }
  /// Hands over the object just read, which must be complete, and what was wrong with it.
  void deliver(PaddedText& out, Notices& notices) const;

 private:
  enum class Place : uint8_t { kKey, kMember, kElement };
  struct Edit {
    size_t from;
    size_t to;
    std::string replacement;
  };

  bool read_container(size_t depth);
  bool read_key();
  size_t find_bare_key_end(size_t at);
  size_t find_brackets_end(size_t at);
  bool continues_object(size_t at);
  bool read_value(Place place, size_t depth);
  bool read_bare_word(Place place);
  bool read_string(Place place);
  bool read_damaged_string(Place place);
  size_t find_string_end(Place place);
  bool ends_string(size_t quote, Place place);
  bool is_key(size_t at);
  /// The next character after white space, where `at` is left. Zero at the end of the text.
  char look(size_t& at);
  void note(NoticeKind kind, size_t at) { faults_.emplace_back(kind, at); }

  std::string_view text_;
  uint64_t offset_;
  bool is_final_;
  Sequel sequel_ = Sequel::kJson;
  size_t depth_ = 0;  ///< Of the container whose value is being read.
  size_t start_ = 0;
  size_t at_ = 0;
  size_t scanned_ = 0;  ///< In looking for the ends of damaged strings.
  bool saw_end_of_text_ = false;
  std::vector<Edit> edits_;
  std::vector<std::pair<NoticeKind, size_t>> faults_;
};

}  // namespace peakscope::json
