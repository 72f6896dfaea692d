#pragma once

#include <algorithm>
#include <cstddef>
#include <memory_resource>
#include <span>
#include <type_traits>
#include <utility>

namespace peakscope {

/// The heap, with large blocks on huge pages, which spares a page fault for every 4 KiB.
std::pmr::memory_resource* huge_page_resource();

/// Raw storage that grows in place. Large blocks are remapped, never copied, and sit on huge pages.
class GrowingBlock {
 public:
  GrowingBlock() = default;
  GrowingBlock(const GrowingBlock&) = delete;
  GrowingBlock& operator=(const GrowingBlock&) = delete;
  GrowingBlock(GrowingBlock&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), capacity_(std::exchange(other.capacity_, 0)) {}
  GrowingBlock& operator=(GrowingBlock&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~GrowingBlock();

  void* data() const { return data_; }
  size_t capacity() const { return capacity_; }
  void grow_to(size_t bytes);

 private:
  void* data_ = nullptr;
  size_t capacity_ = 0;
};

/// An array for millions of plain values. Unlike std::vector it never holds two copies while it grows.
template <typename T>
class Column {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Column() = default;
  Column(const Column&) = delete;
  Column& operator=(const Column&) = delete;
  Column(Column&& other) noexcept : block_(std::move(other.block_)), size_(std::exchange(other.size_, 0)) {}
  Column& operator=(Column&& other) noexcept {
    block_ = std::move(other.block_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Column() = default;

  void push_back(const T& value) {
    if ((size_ + 1) * sizeof(T) > block_.capacity()) [[unlikely]] {
      block_.grow_to(std::max<size_t>(2 * size_, 1) * sizeof(T));
    }
    begin()[size_++] = value;
  }

  void append(std::span<const T> values) {
    const size_t size = size_ + values.size();
    if (size * sizeof(T) > block_.capacity()) block_.grow_to(std::max(2 * size_, size) * sizeof(T));
    std::ranges::copy(values, end());
    size_ = size;
  }
  void pop_back() { --size_; }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return static_cast<T*>(block_.data()); }
  T* end() { return begin() + size_; }
  const T* begin() const { return static_cast<const T*>(block_.data()); }
  const T* end() const { return begin() + size_; }
  T& operator[](size_t index) { return begin()[index]; }
  const T& operator[](size_t index) const { return begin()[index]; }
  T& back() { return end()[-1]; }
  const T& back() const { return end()[-1]; }

 private:
  GrowingBlock block_;
  size_t size_ = 0;
};

}  // namespace peakscope
