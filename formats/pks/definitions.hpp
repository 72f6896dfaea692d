#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>

#include "formats/model/trace.hpp"
#include "formats/pks/symbols.hpp"

namespace peakscope::pks {

/// What a capture's ids stand for: names, and call stacks.
class Definitions {
 public:
  explicit Definitions(Trace& trace) : trace_(trace) {}

  /// In the order in which they were written. Returns false for a kind that is no definition.
  bool add(const Record& record);

  Label label_of(uint32_t name) const;
  /// An index into the trace's frames, to which it adds what this stack needs.
  uint32_t stack_of(uint32_t frame);
  size_t missing_modules() const { return std::ranges::count_if(modules_, &Module::is_missing); }

 private:
  struct Frame {
    uint32_t parent = 0;
    uint64_t address = 0;
    Module* module = nullptr;
    uint32_t stack = kNoIndex;
  };

  void add_module(std::string_view payload);
  const std::vector<StackFrame>& frames_at(const Frame& frame);

  Trace& trace_;
  absl::flat_hash_map<uint32_t, std::pair<StringId, StringId>> names_;
  std::deque<Module> modules_;
  std::map<uint64_t, Module*> loaded_;  ///< By start.
  absl::flat_hash_map<uint32_t, Frame> frames_;
  absl::flat_hash_map<std::pair<const Module*, uint64_t>, std::vector<StackFrame>> by_address_;
};

}  // namespace peakscope::pks
