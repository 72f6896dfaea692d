#include "formats/model/string_pool.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <memory_resource>

namespace peakscope {

struct StringPool::Storage {
  std::pmr::monotonic_buffer_resource characters;
  absl::flat_hash_map<std::string_view, StringId, absl::Hash<std::string_view>, std::equal_to<>> ids;
};

StringPool::StringPool() : storage_(std::make_unique<Storage>()), texts_(1) {}
StringPool::StringPool(StringPool&&) noexcept = default;
StringPool& StringPool::operator=(StringPool&&) noexcept = default;
StringPool::~StringPool() = default;

StringId StringPool::intern(std::string_view text) {
  constexpr size_t kIndexBytesPerText = 64;
  if (text.empty()) return StringId::kEmpty;
  return storage_->ids
      .lazy_emplace(text,
                    [&](const auto& construct) {
                      auto* copy = static_cast<char*>(storage_->characters.allocate(text.size(), 1));
                      std::ranges::copy(text, copy);
                      texts_.emplace_back(copy, text.size());
                      bytes_used_ += text.size() + kIndexBytesPerText;
                      construct(texts_.back(), static_cast<StringId>(texts_.size() - 1));
                    })
      ->second;
}

}  // namespace peakscope
