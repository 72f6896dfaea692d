#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/pks/layout.hpp"

struct Dwfl;
struct Dwfl_Module;

namespace peakscope::pks {

struct SourceFrame {
  std::string text;
  bool is_users = false;  ///< Not in the C or C++ library, nor in a system header.
};

/// A program or library that was loaded when stacks were recorded.
class Module {
 public:
  /// Takes the payload of a kModule record.
  explicit Module(std::string_view payload);

  const ModuleInfo& info() const { return info_; }
  /// The frames at a return address, outermost first: more than one where calls were inlined, and none in the recorder.
  std::vector<SourceFrame> frames_at(uint64_t address);
  /// Its file was needed, but has changed or gone.
  bool is_missing() const { return was_opened_ && module_ == nullptr; }

 private:
  struct Function {
    uint64_t start;
    uint64_t end;
    const char* name;
  };

  void open();
  void index_functions();
  const char* function_at(uint64_t address) const;

  ModuleInfo info_;
  std::string build_id_;
  std::string path_;
  std::string name_;
  bool was_opened_ = false;
  std::shared_ptr<Dwfl> session_;
  Dwfl_Module* module_ = nullptr;
  std::vector<Function> functions_;  ///< By start. elfutils would search all symbols for each address.
};

}  // namespace peakscope::pks
