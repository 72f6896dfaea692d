#include "formats/model/column.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

namespace peakscope {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
// Below this, the unused tail of a huge page would be a large share of the block.
constexpr size_t kSmallestMapping = 2 * kHugePage;

class HugePageResource : public std::pmr::memory_resource {
  void* do_allocate(size_t bytes, size_t alignment) override {
    void* block = std::pmr::new_delete_resource()->allocate(bytes, alignment_for(bytes, alignment));
    if (bytes >= kSmallestMapping) madvise(block, bytes, MADV_HUGEPAGE);
    return block;
  }

  void do_deallocate(void* block, size_t bytes, size_t alignment) override {
    std::pmr::new_delete_resource()->deallocate(block, bytes, alignment_for(bytes, alignment));
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  static size_t alignment_for(size_t bytes, size_t alignment) {
    return bytes >= kSmallestMapping ? kHugePage : alignment;
  }
};

}  // namespace

std::pmr::memory_resource* huge_page_resource() {
  static auto* const resource = new HugePageResource;  // Never destroyed: what it gave out may outlive main.
  return resource;
}

GrowingBlock::~GrowingBlock() {
  if (capacity_ >= kSmallestMapping) {
    munmap(data_, capacity_);
  } else {
    std::free(data_);
  }
}

void GrowingBlock::grow_to(size_t bytes) {
  if (bytes < kSmallestMapping) {
    void* grown = std::realloc(data_, bytes);
    if (grown == nullptr) throw std::bad_alloc();
    data_ = grown;
    capacity_ = bytes;
    return;
  }
  bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  const bool mapped = capacity_ >= kSmallestMapping;
  void* grown = mapped ? mremap(data_, capacity_, bytes, MREMAP_MAYMOVE)
                       : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (grown == MAP_FAILED) throw std::bad_alloc();
  madvise(grown, bytes, MADV_HUGEPAGE);
  if (!mapped && data_ != nullptr) {
    std::memcpy(grown, data_, capacity_);
    std::free(data_);
  }
  data_ = grown;
  capacity_ = bytes;
}

}  // namespace peakscope
