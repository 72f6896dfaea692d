#pragma once

#include <atomic>

#include "capture/heap.hpp"

namespace peakscope::hooks {

/// One request may pass several hooks, as when `new` calls `malloc`. These let only one of them record it.
struct ThreadState {
  const void* just_allocated;
  const void* being_freed;
  bool is_resolving;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState this_thread{};

inline bool is_recording() {
  return std::atomic_ref(peakscope_recording_heap).load(std::memory_order_relaxed) != 0 && !this_thread.is_resolving;
}

/// Stamped after the allocator has returned the block.
template <typename Allocate>
[[gnu::always_inline]] inline void* allocate(size_t bytes, Allocate next) {
  this_thread.just_allocated = nullptr;
  void* block = next();
  if (block != this_thread.just_allocated && block != nullptr && is_recording()) peakscope_heap_allocated(block, bytes);
  this_thread.just_allocated = block;
  return block;
}

/// Stamped before the allocator can hand the block to another thread.
template <typename Release>
[[gnu::always_inline]] inline void release(void* block, Release next) {
  if (block != this_thread.being_freed && block != nullptr && is_recording()) peakscope_heap_freed(block);
  this_thread.being_freed = block;
  next();
  this_thread.being_freed = nullptr;
}

/// The definition of `symbol` that the program would have used, or null.
void* find_next(const char* symbol);

/// Looks its symbol up on first use: allocation starts before any constructor has run.
template <typename Function>
class Next {
 public:
  explicit constexpr Next(const char* symbol) : symbol_(symbol) {}

  Function* get() {
    Function* found = function_.load(std::memory_order_relaxed);
    if (found == nullptr) [[unlikely]]
      function_.store(found = reinterpret_cast<Function*>(find_next(symbol_)), std::memory_order_relaxed);
    return found;
  }

 private:
  const char* symbol_;
  std::atomic<Function*> function_ = nullptr;
};

}  // namespace peakscope::hooks
