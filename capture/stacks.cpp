#include "capture/stacks.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "capture/recorder.hpp"

namespace peakscope::capture {
namespace {

using Backtrace = int (*)(void**, int);
std::atomic<Backtrace> unwinder = nullptr;
std::atomic<int> pauses = 0;
std::atomic<uint32_t> unloads = 0;

// Frames form a tree, in which a node's hash covers the path to it. So one lookup finds a whole stack.
constinit IdTable known;
uint32_t last_frame_id = 0;

std::string_view build_id_of(const dl_phdr_info& module) {
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto aligned = [&](size_t size) {
      return segment.p_align == 8 ? (size + 7) & ~size_t{7} : (size + 3) & ~size_t{3};
    };
    const auto* notes =
        reinterpret_cast<const char*>(module.dlpi_addr + segment.p_vaddr);  // NOLINT(performance-no-int-to-ptr)
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
      at += aligned(sizeof note + note.n_namesz);
      if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= 64) return {notes + at, note.n_descsz};
      at += aligned(note.n_descsz);
    }
  }
  return "";
}

/// The path by which a module can be found later, from any folder.
std::string_view path_of(const dl_phdr_info& module, std::span<char> buffer) {
  const std::string_view name = module.dlpi_name;
  if (name.empty())
    return {buffer.data(),
            static_cast<size_t>(std::max<ssize_t>(readlink("/proc/self/exe", buffer.data(), buffer.size()), 0))};
  size_t size = 0;
  if (!name.starts_with('/') && getcwd(buffer.data(), buffer.size()) != nullptr) {
    size = std::strlen(buffer.data());
    buffer[size++] = '/';
  }
  return {buffer.data(), size + name.copy(buffer.data() + size, buffer.size() - size)};
}

void define_module(const dl_phdr_info& module) {
  static std::array<char, kLargestPayload> payload;  // Under the lock. A thread's stack may be small.
  pks::ModuleInfo info{.start = UINT64_MAX, .bias = module.dlpi_addr};
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    info.start = std::min<uint64_t>(info.start, info.bias + segment.p_vaddr);
    info.end = std::max<uint64_t>(info.end, info.bias + segment.p_vaddr + segment.p_memsz);
  }
  payload = {};
  info.build_id_bytes = build_id_of(module).copy(&payload[sizeof info], payload.size());
  const size_t path_start = sizeof info + info.build_id_bytes;
  const std::string_view path =
      path_of(module, std::span(payload).subspan(path_start, payload.size() - path_start - 1));
  if (struct stat file{}; stat(path.data(), &file) == 0) info.file_stamp = pks::file_stamp(file.st_size, file.st_mtime);
  std::memcpy(payload.data(), &info, sizeof info);
  Recorder::get().define(Kind::kModule, 0, std::string_view(payload.data(), path_start + path.size()));
}

/// Runs `add` under the recorder's lock, unless another thread has added `hash` meanwhile.
template <typename Add>
void add_once(uint64_t hash, Add add) {
  if (known.find(hash) != 0) return;
  const Recorder::Lock lock;
  try {
    if (known.find(hash) == 0 && Recorder::get().open_file()) known.add(hash, add());
  } catch (const std::bad_alloc&) {
    Recorder::get().fail(ENOMEM);
  }
}

/// The loader's lock is taken first and the recorder's inside it, as when dlopen allocates.
void define_new_modules(uint64_t seed) {
  struct Visit {
    uint64_t seed;
    uint64_t list = 0;
  } visit{seed};
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* data) {
        auto& [own_seed, list] = *static_cast<Visit*>(data);
        list = mix(mix(~own_seed, module->dlpi_adds), module->dlpi_subs);
        if (known.find(list) != 0) return 1;
        add_once(mix_text(mix(own_seed, module->dlpi_addr), module->dlpi_name), [&] {
          define_module(*module);
          return 1U;
        });
        return 0;
      },
      &visit);
  add_once(visit.list, [] { return 1U; });
}

uint32_t define_frames(std::span<void* const> frames, uint64_t hash) {
  const Recorder::Lock lock;
  uint32_t parent = 0;
  try {
    for (auto frame = frames.rbegin(); frame != frames.rend() && Recorder::get().open_file(); ++frame) {
      const auto address = reinterpret_cast<Word>(*frame);
      uint32_t id = known.find(hash = mix(hash, address));
      if (id == 0) {
        if (last_frame_id == pks::kLargestId) return 0;
        id = ++last_frame_id;
        Recorder::get().define(Kind::kFrame, id, std::array<Word, 2>{parent, address});
        known.add(hash, id);
      }
      parent = id;
    }
  } catch (const std::bad_alloc&) {
    Recorder::get().fail(ENOMEM);
  }
  return parent;
}

uint32_t id_of(std::span<void* const> frames, uint64_t seed) {
  seed = mix(0, seed);
  uint64_t hash = seed;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) hash = mix(hash, reinterpret_cast<Word>(*frame));
  if (const uint32_t id = known.find(hash); id != 0 || frames.empty()) return id;
  const Undisturbed undisturbed;
  define_new_modules(seed);
  return define_frames(frames, seed);
}

[[gnu::noinline]] uint32_t unwind(ThreadLog& log, Backtrace backtrace, const uintptr_t* base, uint64_t seed) {
  const int kept_errno = errno;
  // The unwinder reads and writes a pipe to probe addresses, and a thread could be cancelled there.
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  log.is_unwinding = true;
  uint32_t id = 0;
  if (pauses == 0) {
    std::array<void*, kMostFrames> buffer;
    const std::span frames = std::span(buffer).first(std::max(backtrace(buffer.data(), kMostFrames), 0));
    id = id_of(frames, seed);
    if (log.stack_memo == nullptr) log.stack_memo = static_cast<StackMemo*>(fresh_pages(sizeof(StackMemo)));
    if (log.stack_memo != nullptr) log.stack_memo->note_miss(base, seed, frames, id);
  }
  log.is_unwinding.store(false, std::memory_order_release);
  pthread_setcancelstate(cancel_state, nullptr);
  errno = kept_errno;
  return id;
}

}  // namespace

void prepare_unwinding() {
  if (unwinder != nullptr) return;
  const Inside inside;
  // Made global, libunwind would replace the C++ unwinder.
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  auto found = reinterpret_cast<Backtrace>(library != nullptr ? dlsym(library, "unw_backtrace") : nullptr);
  if (found == nullptr) found = backtrace;
  std::array<void*, 4> frames{};
  found(frames.data(), frames.size());  // The first call loads and allocates.
  unwinder = found;
}

uint32_t capture_stack() {
  const Backtrace backtrace = unwinder.load(std::memory_order_acquire);
  if (backtrace == nullptr || (this_thread.log == nullptr && !Recorder::get().prepare_thread(0))) return 0;
  ThreadLog& log = *this_thread.log;
  const auto* base = static_cast<const uintptr_t*>(__builtin_frame_address(0));
  const uint64_t seed =
      (uint64_t{unloads.load(std::memory_order_relaxed)} << 32) | current_file.load(std::memory_order_relaxed);
  const uint32_t id = log.stack_memo != nullptr ? log.stack_memo->find(base, seed) : 0;
  return id != 0 ? id : unwind(log, backtrace, base, seed);
}

void forget_stacks() { ++unloads; }

void pause_unwinding() {
  ++pauses;
  wait_briefly([] {
    const Recorder::Lock lock;
    return std::ranges::none_of(Recorder::get().logs(),
                                [](const ThreadLog* log) { return log != this_thread.log && log->is_unwinding; });
  });
}

void resume_unwinding(bool in_child) {
  if (in_child) {
    pauses = 0;
  } else {
    --pauses;
  }
}

}  // namespace peakscope::capture
