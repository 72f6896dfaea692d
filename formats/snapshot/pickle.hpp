#pragma once

#include <optional>
#include <span>

#include "formats/io/input.hpp"
#include "formats/model/column.hpp"
#include "formats/model/string_pool.hpp"
#include "formats/read_options.hpp"

namespace peakscope {

/// The plain data in a Python pickle. Opcodes that name or call code are refused, so nothing in the file can run.
class Pickle {
 public:
  /// Equal values are the same Python object. The default is None.
  using Value = uint32_t;

  using ListKey = std::pair<uint32_t, uint32_t>;

  /// Throws Error.
  Pickle(Input& input, const ReadOptions& options);

  Value root() const { return root_; }
  uint64_t bytes_read() const { return bytes_read_; }
  uint64_t bytes_used() const;

  bool is_list(Value value) const { return nodes_[value].kind == Kind::kList; }
  std::optional<int64_t> integer(Value value) const;
  /// Empty for a value that is no string.
  std::string_view text(Value value) const;
  /// None if `dictionary` lacks the key, or is no dictionary.
  Value member(Value dictionary, std::string_view key) const;

  /// Lists with the same key have the same items.
  ListKey key_of(Value list) const;

  /// Does nothing for a value that is no list or tuple.
  template <typename Visit>
  void for_each(Value list, Visit visit) const {
    if (!is_list(list)) return;
    for (uint32_t run = nodes_[list].first_run; run != 0; run = runs_[run].next) {
      for (const Value item : items_of(run)) visit(item);
    }
  }

 private:
  friend class PickleMachine;
  enum class Kind : uint8_t { kOther, kInteger, kText, kList, kDictionary };
  struct Node {
    int64_t payload = 0;  ///< The integer, the string's id, or a container's last run.
    uint32_t first_run = 0;
    Kind kind = Kind::kOther;
  };
  /// Items that one opcode added to a container.
  struct Run {
    uint32_t first = 0;
    uint32_t count = 0;
    uint32_t next = 0;
  };

  /// Throws if a reader has gone over the data many times, as a small file that shares containers can make it.
  std::span<const Value> items_of(uint32_t run) const;

  Column<Node> nodes_;
  Column<Run> runs_;
  Column<Value> items_;
  StringPool texts_;
  Value root_ = 0;
  uint64_t bytes_read_ = 0;
  uint64_t items_in_file_ = 0;
  mutable uint64_t items_visited_ = 0;
};

}  // namespace peakscope
