// Asking the dynamic loader which program or library holds an address.
#pragma once

#include <link.h>

#include <optional>

namespace peakscope::capture {

/// Held around whatever may take the loader's lock, as the unwinder and find_module do in a build for glibc before
/// 2.35. A fork waits for it, since a child would inherit that lock held. Never taken under the recorder's lock: the
/// loader allocates under its own.
class LoaderUse {
 public:
  LoaderUse();
  LoaderUse(const LoaderUse&) = delete;
  LoaderUse& operator=(const LoaderUse&) = delete;
  ~LoaderUse();

  static void before_fork();
  static void after_fork(bool in_child);
};

/// Only its address, name and program headers are filled in.
std::optional<dl_phdr_info> find_module(uintptr_t address);

}  // namespace peakscope::capture
