#pragma once

#include <cstdint>

namespace peakscope::capture {

/// Loads an unwinder. Call it before `capture_stack`, and not under the recorder's lock.
void prepare_unwinding();

/// The id of this thread's call stack, which is defined in the file; 0 if it is not known.
/// The thread must be marked as Inside.
uint32_t capture_stack();

/// After a library is unloaded its addresses may come to mean other code, so every stack must be defined anew.
void forget_stacks();

/// The unwinder and the loader hold locks that a child would inherit. In between, stacks are not known.
void pause_unwinding();
void resume_unwinding(bool in_child);

}  // namespace peakscope::capture
