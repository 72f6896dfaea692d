// Stands in for libcuda, libcupti and an NVTX tool. It checks our handling of buffers, switches and exits, and says
// nothing about how the real ones behave.

#define NVTX_NO_IMPL
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include "tests/cuda/records.hpp"

namespace {

using peakscope::test::KernelRecord;

std::recursive_mutex mutex;
CUpti_BuffersCallbackRequestFunc request = nullptr;
CUpti_BuffersCallbackCompleteFunc complete = nullptr;
CUpti_TimestampCallbackFunc now = nullptr;
bool is_enabled = false;
uint8_t* buffer = nullptr;
size_t used = 0;
size_t dropped = 0;

CUptiResult switch_kernels(CUpti_ActivityKind kind, bool is_on) {
  const std::scoped_lock lock(mutex);
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) is_enabled = is_on;
  return CUPTI_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

CUresult cuDriverGetVersion(int* version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }
CUresult cuCtxSynchronize() { return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* /*flags*/, int* is_active) {
  return *is_active = 0, device == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuInit(unsigned /*flags*/) {
  static bool has_started = false;
  const char* injection = std::getenv("CUDA_INJECTION64_PATH");
  if (!std::exchange(has_started, true) && injection != nullptr)
    reinterpret_cast<int (*)()>(dlsym(dlopen(injection, RTLD_NOW), "InitializeInjection"))();
  return CUDA_SUCCESS;
}

void fake_launch() {
  cuInit(0);
  const std::scoped_lock lock(mutex);
  if (!is_enabled) return;
  size_t ignored = 0;
  if (buffer == nullptr) request(&buffer, &ignored, &ignored);
  const uint64_t start = now();
  const KernelRecord kernel = peakscope::test::kernel_record(start, now(), 1);
  std::memcpy(buffer + std::exchange(used, used + sizeof kernel), &kernel, sizeof kernel);
  dropped += 2;
}

CUptiResult cuptiGetVersion(uint32_t* version) { return *version = CUPTI_API_VERSION, CUPTI_SUCCESS; }
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*subscriber*/, CUpti_CallbackFunc /*callback*/, void* /*data*/) {
  return std::getenv("FAKE_OTHER_PROFILER") != nullptr ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI_SUCCESS;
}
CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType /*type*/) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  return now = clock, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
                                           CUpti_BuffersCallbackCompleteFunc completed) {
  return request = requested, complete = completed, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return switch_kernels(kind, true); }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return switch_kernels(kind, false); }
CUptiResult cuptiActivityFlushAll(uint32_t /*flag*/) {
  const std::scoped_lock lock(mutex);
  if (buffer != nullptr) complete(nullptr, 0, std::exchange(buffer, nullptr), 0, std::exchange(used, 0));
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* count) {
  const std::scoped_lock lock(mutex);
  return *count = std::exchange(dropped, 0), CUPTI_SUCCESS;
}
CUptiResult cuptiActivityGetNextRecord(uint8_t* start, size_t size, CUpti_Activity** record) {
  uint8_t* next = *record == nullptr ? start : reinterpret_cast<uint8_t*>(*record) + sizeof(KernelRecord);
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < start + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
  *table[NVTX_CBID_CORE_RangePushA] =
      reinterpret_cast<NvtxFunctionPointer>(+[](const char* name) { return std::printf("push %s\n", name); });
  *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(+[] { return std::puts("pop"); });
  *table[NVTX_CBID_CORE_RangeStartA] = reinterpret_cast<NvtxFunctionPointer>(
      +[](const char* name) { return static_cast<nvtxRangeId_t>(std::printf("start %s\n", name)); });
  *table[NVTX_CBID_CORE_RangeEnd] = reinterpret_cast<NvtxFunctionPointer>(+[](nvtxRangeId_t) { std::puts("end"); });
  return 1;
}
}
// NOLINTEND(readability-identifier-naming)
