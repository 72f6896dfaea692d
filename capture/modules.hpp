#pragma once

#include <atomic>
#include <cstdint>

namespace peakscope::capture {

/// Goes up when a module that has been seen is unloaded, after which its addresses may come to mean other code.
inline std::atomic<uint32_t> unloads = 0;

/// Notes the program or library at `address`, and defines it in the open file if that lacks it. Needs the lock.
void note_module_at(uintptr_t address);

}  // namespace peakscope::capture
