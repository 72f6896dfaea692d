// The malloc family. Each function forwards to the next allocator, be that glibc's or one such as jemalloc.

#include <dlfcn.h>
#include <malloc.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "capture/hooks/hooks.hpp"

using namespace peakscope::hooks;

void* peakscope::hooks::find_next(const char* symbol) {
  const bool was_resolving = std::exchange(this_thread.is_resolving, true);
  void* found = dlsym(RTLD_NEXT, symbol);
  // A plugin, such as a Python extension, loads its C++ library for itself alone.
  for (const char* library : {"libstdc++.so.6", "libc++.so.1"}) {
    void* handle = found == nullptr ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (handle != nullptr) found = dlsym(handle, symbol);
  }
  this_thread.is_resolving = was_resolving;
  return found;
}

namespace {

constinit Next<void*(size_t)> next_malloc("malloc");
constinit Next<void(void*)> next_free("free");

void* forward_aligned(Next<void*(size_t, size_t)>& next, size_t alignment, size_t bytes) {
  return allocate(bytes, [&] { return next.get()(alignment, bytes); });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* malloc(size_t bytes) noexcept {
  return allocate(bytes, [&] { return next_malloc.get()(bytes); });
}

void free(void* block) noexcept {
  if (block != nullptr) release(block, [&] { next_free.get()(block); });
}

void* calloc(size_t count, size_t size) noexcept {
  static constinit Next<void*(size_t, size_t)> next("calloc");
  return allocate(count * size, [&] { return next.get()(count, size); });
}

void* realloc(void* old, size_t bytes) noexcept {
  static constinit Next<void*(void*, size_t)> next("realloc");
  return allocate(bytes, [&] {
    void* block = nullptr;
    release(old, [&] { block = next.get()(old, bytes); });
    // After a failure the old block lives on, though its free has been recorded.
    if (block == nullptr && old != nullptr && bytes > 0 && is_recording())
      peakscope_heap_allocated(old, malloc_usable_size(old));
    return block;
  });
}

void* reallocarray(void* old, size_t count, size_t size) noexcept {
  if (size_t bytes = 0; !__builtin_mul_overflow(count, size, &bytes)) return realloc(old, bytes);
  errno = ENOMEM;
  return nullptr;
}

int posix_memalign(void** out, size_t alignment, size_t bytes) noexcept {
  static constinit Next<int(void**, size_t, size_t)> next("posix_memalign");
  int failure = 0;
  allocate(bytes, [&] { return (failure = next.get()(out, alignment, bytes)) == 0 ? *out : nullptr; });
  return failure;
}

void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  static constinit Next<void*(size_t, size_t)> next("aligned_alloc");
  return forward_aligned(next, alignment, bytes);
}

void* memalign(size_t alignment, size_t bytes) noexcept {
  static constinit Next<void*(size_t, size_t)> next("memalign");
  return forward_aligned(next, alignment, bytes);
}

void* valloc(size_t bytes) noexcept {
  static constinit Next<void*(size_t)> next("valloc");
  return allocate(bytes, [&] { return next.get()(bytes); });
}

void* pvalloc(size_t bytes) noexcept {
  static constinit Next<void*(size_t)> next("pvalloc");
  return allocate(bytes, [&] { return next.get()(bytes); });
}

int dlclose(void* handle) noexcept {
  static constinit Next<int(void*)> next("dlclose");
  const int result = next.get()(handle);
  peakscope_library_unloaded();
  return result;
}

bool peakscope_hooks_see_malloc() {
  void* (*volatile programs_malloc)(size_t) = malloc;
  void (*volatile programs_free)(void*) = free;
  void* block = programs_malloc(1);
  const bool is_seen = this_thread.just_allocated == block;
  programs_free(block);
  return is_seen;
}
}
#pragma GCC visibility pop
