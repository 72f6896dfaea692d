#include "formats/pks/symbols.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

namespace peakscope::pks {
namespace {

template <typename T>
using Malloced = std::unique_ptr<T, decltype([](T* block) { std::free(block); })>;

/// Without the parameters and template arguments, which would fill every table.
std::string plain_name(const char* symbol) {
  const Malloced<char> demangled(
      std::string_view(symbol).starts_with("_Z") ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr) : nullptr);
  const std::string_view full = demangled ? demangled.get() : symbol;
  if (full.find("operator") != std::string_view::npos)
    return std::string(full.substr(0, full.find('(', full.rfind("operator") + 10)));
  std::string name;
  int depth = 0;
  for (const char c : full.substr(0, full.find(" [clone"))) {
    depth += c == '<' || c == '(' ? 1 : 0;
    if (depth == 0) name += c;
    depth -= c == '>' || c == ')' ? 1 : 0;
  }
  if (name.ends_with(" const")) name.resize(name.size() - 6);
  name.erase(0, name.rfind(' ') + 1);  // A template's return type.
  return name.starts_with("::") ? name.substr(2) : name;
}

const char* name_of(Dwarf_Die& die) {
  Dwarf_Attribute attribute;
  const char* linkage_name = dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute));
  return linkage_name != nullptr ? linkage_name : dwarf_diename(&die);
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
  return number;
}

/// Clang leaves out the index by which elfutils finds a compilation unit.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  if (Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
      unit != nullptr && dwarf_haspc(unit, address - bias) > 0)
    return unit;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) > 0) return unit;
  }
  return nullptr;
}

/// The calls that are inlined at `address` below `parent`, outermost first.
bool find_inlined(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die die;
  for (int status = dwarf_child(&parent, &die); status == 0; status = dwarf_siblingof(&die, &die)) {
    const int tag = dwarf_tag(&die);
    const bool has_code = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
    if (tag == DW_TAG_namespace && find_inlined(die, address, calls)) return true;
    if (!has_code || dwarf_haspc(&die, address) <= 0) continue;
    if (tag == DW_TAG_inlined_subroutine) calls.push_back(die);
    find_inlined(die, address, calls);
    return true;
  }
  return false;
}

SourceFrame frame_in(const char* file, uint64_t line, const std::string& function) {
  const std::string_view path = file != nullptr ? file : "?";
  const bool in_system_header = path.starts_with("/usr/include/") || path.starts_with("/usr/lib/") ||
                                path.find("/include/c++/") != std::string_view::npos;
  return {fmt::format("{}({}): {}", path, line, function), !in_system_header};
}

/// Empty without debug information.
std::vector<SourceFrame> source_frames(Dwfl_Module* module, Dwarf_Addr address, std::string function) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = unit_at(module, address, bias);
  Dwarf_Line* line = unit != nullptr ? dwarf_getsrc_die(unit, address - bias) : nullptr;
  Dwarf_Files* files = nullptr;
  if (line == nullptr || dwarf_getsrcfiles(unit, &files, nullptr) != 0) return {};
  std::vector<Dwarf_Die> calls;
  find_inlined(*unit, address - bias, calls);
  std::vector<SourceFrame> frames;
  for (Dwarf_Die& call : calls) {
    frames.push_back(frame_in(dwarf_filesrc(files, number_of(call, DW_AT_call_file), nullptr, nullptr),
                              number_of(call, DW_AT_call_line), function));
    const char* name = name_of(call);
    function = plain_name(name != nullptr ? name : "?");
  }
  int number = 0;
  dwarf_lineno(line, &number);
  frames.push_back(frame_in(dwarf_linesrc(line, nullptr, nullptr), number, function));
  return frames;
}

}  // namespace

Module::Module(std::string_view payload) {
  payload.remove_prefix(payload.copy(reinterpret_cast<char*>(&info_), sizeof info_));
  build_id_ = payload.substr(0, info_.build_id_bytes);
  path_ = payload.substr(build_id_.size());
  name_ = path_.substr(path_.rfind('/') + 1);
}

void Module::open() {
  static const Dwfl_Callbacks kCallbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                         dwfl_offline_section_address, nullptr};
  was_opened_ = true;
  struct stat file{};
  if (stat(path_.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return;
  session_.reset(dwfl_begin(&kCallbacks), dwfl_end);
  Dwfl_Module* module = dwfl_report_elf(session_.get(), name_.c_str(), path_.c_str(), -1, info_.bias, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
  if (module == nullptr) return;
  const unsigned char* bits = nullptr;
  GElf_Addr place = 0;
  const int size = dwfl_module_build_id(module, &bits, &place);
  const bool is_same = build_id_.empty()
                           ? file_stamp(file.st_size, file.st_mtime) == info_.file_stamp
                           : size > 0 && std::string_view(reinterpret_cast<const char*>(bits), size) == build_id_;
  if (!is_same) return;
  module_ = module;
  index_functions();
}

void Module::index_functions() {
  for (int index = dwfl_module_getsymtab(module_) - 1; index > 0; --index) {
    GElf_Sym symbol{};
    GElf_Addr start = 0;
    const char* name = dwfl_module_getsym_info(module_, index, &symbol, &start, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0)
      functions_.push_back({start, start + symbol.st_size, name});
  }
  std::ranges::stable_sort(functions_, {}, &Function::start);
}

/// In a stripped file the nearest symbol before an address is often some other function's, so its end counts too.
const char* Module::function_at(uint64_t address) const {
  const auto after = std::ranges::upper_bound(functions_, address, {}, &Function::start);
  return after != functions_.begin() && address < after[-1].end ? after[-1].name : nullptr;
}

std::vector<SourceFrame> Module::frames_at(uint64_t address) {
  static constexpr auto kSystemLibraries = std::to_array<std::string_view>(
      {"libc.so", "libstdc++.so", "libc++", "libgcc_s.so", "ld-linux", "linux-vdso", "libjemalloc", "libtcmalloc"});
  if (name_.starts_with("libpeakscope")) return {};
  if (!was_opened_) open();
  const bool in_system_library =
      std::ranges::any_of(kSystemLibraries, [&](std::string_view name) { return name_.starts_with(name); });
  const uint64_t call = address - 1;
  const char* name = function_at(call);
  if (name == nullptr) return {{fmt::format("{}+0x{:x}", name_, call - info_.bias), !in_system_library}};
  const std::string function = plain_name(name);
  std::vector<SourceFrame> frames =
      in_system_library ? std::vector<SourceFrame>() : source_frames(module_, call, function);
  const bool is_plumbing = function.starts_with("std::") || function.starts_with("__gnu_cxx::") || function == "_start";
  if (frames.empty()) frames.push_back({fmt::format("{}: {}", name_, function), !in_system_library && !is_plumbing});
  std::erase_if(
      frames, [](const SourceFrame& frame) { return frame.text.find("/peakscope/capture.hpp(") != std::string::npos; });
  return frames;
}

}  // namespace peakscope::pks
