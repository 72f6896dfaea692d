#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace peakscope::capture {

constexpr size_t kMostFrames = 64;

/// One thread's frequent call stacks. Unwinding is a chain of dependent lookups; seeing that the same return addresses
/// still lie in the same places on the stack takes a tenth of that.
class StackMemo {
 public:
  /// `base` is a frame's address, and `seed` changes whenever ids do. Returns 0 if no remembered stack is the present
  /// one.
  uint32_t find(const uintptr_t* base, uint64_t seed) const {
    for (const Entry& entry : sets_[set_of(base)].entries) {
      if (entry.base == base && entry.seed == seed && entry.is_present()) return entry.id;
    }
    return 0;
  }

  /// Now and then remembers the present stack, which has been unwound to `frames` and has this id.
  void note_miss(const uintptr_t* base, uint64_t seed, std::span<void* const> frames, uint32_t id);

 private:
  struct Entry {
    const uintptr_t* base;
    uint64_t seed;
    uint32_t id;
    uint32_t count;
    std::array<uint32_t, kMostFrames> places;
    std::array<uintptr_t, kMostFrames> addresses;

    /// In order, because only a frame that is there vouches for the memory of the next.
    [[gnu::no_sanitize_address]] bool is_present() const {
      for (uint32_t frame = 0; frame < count; ++frame) {
        if (base[places[frame]] != addresses[frame]) return false;
      }
      return true;
    }
  };
  struct Set {
    uint32_t misses;
    std::array<Entry, 4> entries;
  };
  static constexpr size_t kSets = 32;

  static size_t set_of(const uintptr_t* base) { return (reinterpret_cast<uintptr_t>(base) >> 4) % kSets; }

  std::array<Set, kSets> sets_;  ///< It lies in fresh pages, so it starts as zeros and costs only what is used.
};

}  // namespace peakscope::capture
