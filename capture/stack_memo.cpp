#include "capture/stack_memo.hpp"

#include <unwind.h>

#include <algorithm>

namespace peakscope::capture {

void StackMemo::note_miss(const uintptr_t* base, uint64_t seed, std::span<void* const> frames, uint32_t id) {
  // Finding the places takes as long as some thirty unwindings.
  constexpr uint32_t kMissesForEach = 256;
  Set& set = sets_[set_of(base)];
  if (++set.misses % kMissesForEach != 0) return;
  Entry& entry = set.entries[set.misses / kMissesForEach % set.entries.size()];
  entry.base = base;
  entry.count = 0;
  // The compiler's unwinder, unlike the quick one, tells where each frame is.
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        Entry& own = *static_cast<Entry*>(data);
        const auto* place =
            reinterpret_cast<const uintptr_t*>(_Unwind_GetCFA(context)) - 1;  // NOLINT(performance-no-int-to-ptr)
        if (place < own.base) return _URC_NO_REASON;
        // The address lies elsewhere in a signal's frame, and on processors with a link register.
        if (own.count == kMostFrames || place - own.base > UINT32_MAX || *place != _Unwind_GetIP(context))
          return _URC_END_OF_STACK;
        own.places[own.count] = static_cast<uint32_t>(place - own.base);
        own.addresses[own.count++] = *place;
        return _URC_NO_REASON;
      },
      &entry);
  const auto as_number = [](void* frame) { return reinterpret_cast<uintptr_t>(frame); };
  const std::span callers(std::ranges::find(frames, entry.addresses[0], as_number), frames.end());
  const bool covers_all = !callers.empty() && callers.size() <= entry.count &&
                          std::ranges::equal(callers, std::span(entry.addresses).first(callers.size()), {}, as_number);
  entry.base = covers_all ? base : nullptr;
  entry.count = static_cast<uint32_t>(callers.size());
  entry.seed = seed;
  entry.id = id;
}

}  // namespace peakscope::capture
