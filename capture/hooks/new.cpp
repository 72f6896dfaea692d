// Every `new` and `delete`. The C++ library's call malloc, but those of allocators such as jemalloc do not.
// A program that has linked the C++ library statically, and hidden it, has no next definition and gets malloc's.

#include <algorithm>
#include <cstdlib>
#include <new>

#include "capture/hooks/hooks.hpp"

using namespace peakscope::hooks;

namespace {

using Alignment = std::align_val_t;
using NoThrow = const std::nothrow_t&;

template <size_t kSize>
struct Symbol {
  constexpr Symbol(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize];
};

void* from_malloc(size_t bytes, NoThrow) { return malloc(bytes); }
void* from_malloc(size_t bytes, Alignment alignment, NoThrow) {
  return aligned_alloc(static_cast<size_t>(alignment), bytes);
}
template <typename... MaybeAlignment>
void* from_malloc(size_t bytes, MaybeAlignment... alignment) {
  void* block = from_malloc(bytes, alignment..., std::nothrow);
  if (block == nullptr) std::abort();
  return block;
}

template <Symbol kSymbol, typename... More>
[[gnu::always_inline]] inline void* forward_new(size_t bytes, More... more) {
  static constinit Next<void*(size_t, More...)> next(kSymbol.text);
  auto* function = next.get();
  return allocate(bytes, [&] { return function != nullptr ? function(bytes, more...) : from_malloc(bytes, more...); });
}

template <Symbol kSymbol, typename... More>
[[gnu::always_inline]] inline void forward_delete(void* block, More... more) {
  static constinit Next<void(void*, More...)> next(kSymbol.text);
  auto* function = next.get();
  release(block, [&] { function != nullptr ? function(block, more...) : free(block); });
}

}  // namespace

#pragma GCC visibility push(default)
// clang-format off
void* operator new(size_t n) { return forward_new<"_Znwm">(n); }
void* operator new[](size_t n) { return forward_new<"_Znam">(n); }
void* operator new(size_t n, Alignment a) { return forward_new<"_ZnwmSt11align_val_t">(n, a); }
void* operator new[](size_t n, Alignment a) { return forward_new<"_ZnamSt11align_val_t">(n, a); }
void* operator new(size_t n, NoThrow t) noexcept { return forward_new<"_ZnwmRKSt9nothrow_t", NoThrow>(n, t); }
void* operator new[](size_t n, NoThrow t) noexcept { return forward_new<"_ZnamRKSt9nothrow_t", NoThrow>(n, t); }
void* operator new(size_t n, Alignment a, NoThrow t) noexcept {
  return forward_new<"_ZnwmSt11align_val_tRKSt9nothrow_t", Alignment, NoThrow>(n, a, t);
}
void* operator new[](size_t n, Alignment a, NoThrow t) noexcept {
  return forward_new<"_ZnamSt11align_val_tRKSt9nothrow_t", Alignment, NoThrow>(n, a, t);
}

void operator delete(void* p) noexcept { forward_delete<"_ZdlPv">(p); }
void operator delete[](void* p) noexcept { forward_delete<"_ZdaPv">(p); }
void operator delete(void* p, size_t n) noexcept { forward_delete<"_ZdlPvm">(p, n); }
void operator delete[](void* p, size_t n) noexcept { forward_delete<"_ZdaPvm">(p, n); }
void operator delete(void* p, Alignment a) noexcept { forward_delete<"_ZdlPvSt11align_val_t">(p, a); }
void operator delete[](void* p, Alignment a) noexcept { forward_delete<"_ZdaPvSt11align_val_t">(p, a); }
void operator delete(void* p, size_t n, Alignment a) noexcept { forward_delete<"_ZdlPvmSt11align_val_t">(p, n, a); }
void operator delete[](void* p, size_t n, Alignment a) noexcept { forward_delete<"_ZdaPvmSt11align_val_t">(p, n, a); }
void operator delete(void* p, NoThrow t) noexcept { forward_delete<"_ZdlPvRKSt9nothrow_t", NoThrow>(p, t); }
void operator delete[](void* p, NoThrow t) noexcept { forward_delete<"_ZdaPvRKSt9nothrow_t", NoThrow>(p, t); }
void operator delete(void* p, Alignment a, NoThrow t) noexcept {
  forward_delete<"_ZdlPvSt11align_val_tRKSt9nothrow_t", Alignment, NoThrow>(p, a, t);
}
void operator delete[](void* p, Alignment a, NoThrow t) noexcept {
  forward_delete<"_ZdaPvSt11align_val_tRKSt9nothrow_t", Alignment, NoThrow>(p, a, t);
}
// clang-format on
#pragma GCC visibility pop
