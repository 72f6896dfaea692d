#include "capture/cuda/libraries.hpp"

#include <string>

namespace peakscope::cuda {
namespace {

/// A copy that the program has loaded, as PyTorch does, comes first: two in one process would fight.
void* open_cupti(int driver_major) {
  constexpr int kOldestMajor = 12;
  constexpr int kNewestMajor = 13;
  for (const int flags : {RTLD_NOLOAD, 0}) {
    for (int major = flags == RTLD_NOLOAD ? kNewestMajor : std::min(driver_major, kNewestMajor); major >= kOldestMajor;
         --major) {
      for (const char* folder :
           {"", PEAKSCOPE_CUPTI_FOLDER "/", "/usr/local/cuda/lib64/", "/usr/local/cuda/extras/CUPTI/lib64/"}) {
        const std::string path = folder + ("libcupti.so." + std::to_string(major));
        if (void* library = dlopen(path.c_str(), RTLD_LAZY | flags)) return library;
      }
    }
  }
  return nullptr;
}

}  // namespace

std::optional<Driver> Driver::load() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr) return std::nullopt;
  Driver driver{library};
  if (driver.cuDriverGetVersion == nullptr || driver.cuDriverGetVersion(&driver.version) != CUDA_SUCCESS)
    return std::nullopt;
  return driver;
}

void Driver::synchronise() const {
  cuCtxSynchronize();
  unsigned flags = 0;
  int is_active = 0;
  for (CUdevice device = 0; cuDevicePrimaryCtxGetState(device, &flags, &is_active) == CUDA_SUCCESS; ++device) {
    CUcontext context = nullptr;
    if (is_active == 0 || cuDevicePrimaryCtxRetain(&context, device) != CUDA_SUCCESS) continue;
    if (cuCtxPushCurrent_v2(context) == CUDA_SUCCESS) {
      cuCtxSynchronize();
      cuCtxPopCurrent_v2(&context);
    }
    cuDevicePrimaryCtxRelease_v2(device);
  }
}

std::optional<Cupti> Cupti::load(const Driver& driver) {
  constexpr uint32_t kVersionOfCuda124 = 22;
  void* library = open_cupti(driver.version / 1000);
  if (library == nullptr) return std::nullopt;
  Cupti cupti{library};
  if (cupti.cuptiGetVersion(&cupti.version) != CUPTI_SUCCESS || cupti.version < kVersionOfCuda124) return std::nullopt;
  return cupti;
}

}  // namespace peakscope::cuda
