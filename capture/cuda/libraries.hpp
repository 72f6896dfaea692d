#pragma once

#include <cupti_activity.h>
#include <cupti_version.h>
#include <dlfcn.h>

#include <optional>

namespace peakscope::cuda {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declarator.
#define PEAKSCOPE_FUNCTION(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(dlsym(library, #name))

/// The functions of libcuda that are needed here.
struct Driver {
  /// Empty without a driver, or with the toolkit's stub of one.
  static std::optional<Driver> load();

  void* library;
  int version = 0;
  PEAKSCOPE_FUNCTION(cuInit);
  PEAKSCOPE_FUNCTION(cuDriverGetVersion);
  PEAKSCOPE_FUNCTION(cuCtxSynchronize);
  PEAKSCOPE_FUNCTION(cuCtxPushCurrent_v2);
  PEAKSCOPE_FUNCTION(cuCtxPopCurrent_v2);
  PEAKSCOPE_FUNCTION(cuDevicePrimaryCtxGetState);
  PEAKSCOPE_FUNCTION(cuDevicePrimaryCtxRetain);
  PEAKSCOPE_FUNCTION(cuDevicePrimaryCtxRelease_v2);

  /// Waits for the work of this thread's context, and of each GPU that the runtime uses.
  void synchronise() const;
};

/// The functions of libcupti that are needed here.
struct Cupti {
  /// Empty without one of CUDA 12.4 or later. Some versions crash at their first call if no driver works.
  static std::optional<Cupti> load(const Driver& driver);

  void* library;
  uint32_t version = 0;
  PEAKSCOPE_FUNCTION(cuptiGetVersion);
  PEAKSCOPE_FUNCTION(cuptiSubscribe);
  PEAKSCOPE_FUNCTION(cuptiUnsubscribe);
  PEAKSCOPE_FUNCTION(cuptiSetThreadIdType);
  PEAKSCOPE_FUNCTION(cuptiGetCallbackName);
  PEAKSCOPE_FUNCTION(cuptiActivityRegisterTimestampCallback);
  PEAKSCOPE_FUNCTION(cuptiActivityRegisterCallbacks);
  PEAKSCOPE_FUNCTION(cuptiActivityEnable);
  PEAKSCOPE_FUNCTION(cuptiActivityDisable);
  PEAKSCOPE_FUNCTION(cuptiActivityFlushAll);
  PEAKSCOPE_FUNCTION(cuptiActivityGetNextRecord);
  PEAKSCOPE_FUNCTION(cuptiActivityGetNumDroppedRecords);
};

#undef PEAKSCOPE_FUNCTION

}  // namespace peakscope::cuda
