#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "formats/model/column.hpp"

namespace peakscope {

enum class StringId : uint32_t { kEmpty = 0 };

/// Stores each distinct text once. Ids count up from 0, the empty text, and views stay valid for the pool's life.
class StringPool {
 public:
  StringPool();
  StringPool(const StringPool&) = delete;
  StringPool& operator=(const StringPool&) = delete;
  StringPool(StringPool&& other) noexcept;
  StringPool& operator=(StringPool&& other) noexcept;
  ~StringPool();

  StringId intern(std::string_view text);
  /// kEmpty if it is not there.
  StringId find(std::string_view text) const;
  /// Speeds up a later lookup of this text in a large pool.
  void prefetch(std::string_view text) const;
  std::string_view operator[](StringId id) const { return texts_[static_cast<size_t>(id)]; }
  size_t size() const { return texts_.size(); }
  size_t bytes_used() const { return bytes_used_; }

 private:
  struct Storage;
  std::unique_ptr<Storage> storage_;
  Column<std::string_view> texts_;
  size_t bytes_used_ = 0;
};

}  // namespace peakscope
