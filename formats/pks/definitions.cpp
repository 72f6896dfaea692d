#include "formats/pks/definitions.hpp"

#include <fmt/format.h>

namespace peakscope::pks {

void Definitions::add_module(std::string_view payload) {
  Module& module = modules_.emplace_back(payload);
  const auto [start, end] = std::pair(module.info().start, std::max(module.info().start, module.info().end));
  loaded_.erase(loaded_.lower_bound(start), loaded_.lower_bound(end));
  loaded_[start] = &module;
}

bool Definitions::add(const Record& record) {
  if (record.kind == Kind::kName) {
    const size_t split = std::min(record.bytes.find('\0'), record.bytes.size());
    names_[record.id] = {trace_.strings.intern(record.bytes.substr(0, split)),
                         trace_.strings.intern(record.bytes.substr(std::min(split + 1, record.bytes.size())))};
  } else if (record.kind == Kind::kModule) {
    add_module(record.bytes);
  } else if (record.kind == Kind::kFrame) {
    Frame frame{.parent = record.word(0) < record.id ? static_cast<uint32_t>(record.word(0)) : 0,
                .address = record.word(1)};
    const auto after = loaded_.upper_bound(frame.address);
    Module* below = after == loaded_.begin() ? nullptr : std::prev(after)->second;
    if (below != nullptr && frame.address < below->info().end) frame.module = below;
    if (record.id != 0) frames_[record.id] = frame;
  } else {
    return false;
  }
  return true;
}

Label Definitions::label_of(uint32_t name) const {
  const auto found = names_.find(name);
  if (found == names_.end()) return {.name = trace_.strings.intern("(unnamed)")};
  return {.name = found->second.first, .category = found->second.second};
}

const std::vector<StackFrame>& Definitions::frames_at(const Frame& frame) {
  const auto [entry, is_new] = by_address_.try_emplace({frame.module, frame.address});
  if (is_new) {
    for (const auto& [text, is_users] : frame.module != nullptr
                                            ? frame.module->frames_at(frame.address)
                                            : std::vector<SourceFrame>{{fmt::format("0x{:x}", frame.address)}}) {
      entry->second.push_back({0, trace_.strings.intern(text), is_users ? Role::kUserFrame : Role::kNone});
    }
  }
  return entry->second;
}

uint32_t Definitions::stack_of(uint32_t frame) {
  std::vector<Frame*> unresolved;
  uint32_t stack = 0;
  for (auto found = frames_.find(frame); found != frames_.end(); found = frames_.find(found->second.parent)) {
    if (found->second.stack != kNoIndex) {
      stack = found->second.stack;
      break;
    }
    unresolved.push_back(&found->second);
  }
  for (; !unresolved.empty(); unresolved.pop_back()) {
    for (const StackFrame& each : frames_at(*unresolved.back())) {
      trace_.frames.push_back({stack, each.text, each.role});
      stack = static_cast<uint32_t>(trace_.frames.size() - 1);
    }
    unresolved.back()->stack = stack;
  }
  return stack;
}

}  // namespace peakscope::pks
