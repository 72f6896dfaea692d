// Starting and stopping, steps and schedules, and what happens at a fork and at exit.

#include "capture/session.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "capture/environment.hpp"
#include "capture/heap.hpp"
#include "capture/recorder.hpp"
#include "capture/schedule.hpp"
#include "capture/stacks.hpp"
#include "capture/system_counters.hpp"

int peakscope_recording = 0;
int peakscope_recording_heap = 0;

namespace peakscope::capture {
namespace {

enum class Owner : uint8_t { kNobody, kEnvironment, kProgram };

/// Under the recorder's lock.
struct SessionState {
  Owner owner = Owner::kNobody;
  bool heap = false;
  std::optional<peakscope_schedule> schedule;
  int64_t step_in_epoch = 0;
  int64_t step_number = 0;
  bool is_in_step = false;
  uint32_t step_file = 0;
};
constinit SessionState session;

bool is_active(int action) { return (action & (PEAKSCOPE_ACTIVE | PEAKSCOPE_ACTIVE_AND_SAVE)) != 0; }

void follow_schedule(bool is_last_of_epoch = false) {
  int action =
      session.schedule ? action_of(*session.schedule, session.step_in_epoch, is_last_of_epoch) : PEAKSCOPE_ACTIVE;
  if (session.owner == Owner::kNobody) action = 0;
  current_action = action;
  std::atomic_ref(peakscope_recording).store(is_active(action) ? 1 : 0);
  std::atomic_ref(peakscope_recording_heap).store(is_active(action) && session.heap ? 1 : 0);
}

const char* heap_refusal() {
  const Inside inside;
  auto* sees_malloc =
      reinterpret_cast<decltype(&peakscope_hooks_see_malloc)>(dlsym(RTLD_DEFAULT, "peakscope_hooks_see_malloc"));
  if (sees_malloc == nullptr)
    return "heap capture needs its preload library: run the program under `peakscope record --heap`";
  return sees_malloc() ? nullptr : "the heap cannot be recorded, because the program has an allocator built in";
}

const char* refusal_of(const peakscope_options& options) {
  if (options.path == nullptr || options.path[0] == '\0') return "the path is empty";
  if (options.max_bytes != 0 && options.max_bytes < kSmallestSizeLimit) return "the size limit must be at least 1 MiB";
  if (const char* refusal = options.schedule != nullptr ? capture::refusal_of(*options.schedule) : nullptr)
    return refusal;
  return options.heap != 0 ? heap_refusal() : nullptr;
}

const char* start(const peakscope_options& options, Owner owner, bool is_main_process) {
  prepare_unwinding();
  {
    const Recorder::Lock lock;
    if (session.owner == Owner::kProgram) return "a session is running already";
    // A program's own session takes over from `peakscope record`, but not its wish for the heap.
    session = {.owner = owner, .heap = options.heap != 0 || session.heap};
    if (options.schedule != nullptr) session.schedule = *options.schedule;
    Recorder& recorder = Recorder::get();
    recorder.start(
        {options.path, options.overwrite != 0, options.max_bytes, options.schedule != nullptr, is_main_process});
    // Other files wait for their first record: most processes of a script have none.
    if (is_main_process && !session.schedule) recorder.open_file();
    follow_schedule();
  }
  stop_system_counters();
  if (options.counter_interval_ms > 0) start_system_counters(std::chrono::milliseconds(options.counter_interval_ms));
  return nullptr;
}

uint64_t number_in_environment(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : std::strtoull(text, nullptr, 10);
}

/// Held by the thread that forks, from before the fork until after it.
Recorder::Lock* fork_lock = nullptr;

void before_fork() {
  struct Storage {
    alignas(Recorder::Lock) std::array<std::byte, sizeof(Recorder::Lock)> bytes;
  };
  [[gnu::tls_model("initial-exec")]] static thread_local Storage storage;
  pause_unwinding();
  Recorder::Lock* lock = new (storage.bytes.data()) Recorder::Lock;
  fork_lock = lock;
}

void after_fork(bool in_child) {
  if (in_child) {
    Recorder::get().forget_parent();
    forget_system_counters();
  }
  resume_unwinding(in_child);
  std::destroy_at(fork_lock);
}

/// A second copy of this library calls the first one's function here, as the program does, and so stays idle.
[[gnu::constructor]] void on_load() { peakscope_start_from_environment(); }

[[gnu::destructor]] void on_exit() {
  const Recorder::Lock lock;
  Recorder::get().mark_closed();
}

void set_up_process() {
  static std::once_flag once;
  std::call_once(once, [] {
    choose_clock();
    Recorder::get();
    pthread_atfork(before_fork, [] { after_fork(false); }, [] { after_fork(true); });
  });
}

}  // namespace
}  // namespace peakscope::capture

using namespace peakscope::capture;

void peakscope_start_from_environment() {
  static std::atomic<bool> has_run = false;
  set_up_process();
  const char* path = secure_getenv(kOutputVariable);
  if (has_run.exchange(true) || path == nullptr) return;
  const bool is_main_process = number_in_environment(kParentVariable) == static_cast<uint64_t>(getppid());
  peakscope_options options{
      .path = path,
      .heap = number_in_environment(kHeapVariable) != 0 ? 1 : 0,
      .max_bytes = number_in_environment(kMaxBytesVariable),
      .counter_interval_ms =
          is_main_process ? static_cast<uint32_t>(number_in_environment(kCounterIntervalVariable)) : 0};
  if (const char* refusal = refusal_of(options)) {
    say({refusal});
    options.heap = 0;
  }
  if (refusal_of(options) == nullptr) start(options, Owner::kEnvironment, is_main_process);
}

const char* peakscope_start(const peakscope_options* options) {
  set_up_process();
  const char* refusal = refusal_of(*options);
  return refusal != nullptr ? refusal : start(*options, Owner::kProgram, true);
}

void peakscope_stop() {
  peakscope_end_step();
  stop_system_counters();
  const Recorder::Lock lock;
  session.owner = Owner::kNobody;
  follow_schedule();
  Recorder::get().stop();
}

void peakscope_path(char* out, size_t size) {
  const Recorder::Lock lock;
  const Recorder& recorder = Recorder::get();
  if (size > 0)
    out[std::string_view(recorder.has_made_a_file() ? recorder.destination().path().data() : "").copy(out, size - 1)] =
        '\0';
}

int peakscope_begin_step(int is_last_of_epoch) {
  if (current_action == 0) return PEAKSCOPE_SKIP;
  peakscope_end_step();
  Word key = peakscope::pks::kStepKey;
  int action = 0;
  {
    const Recorder::Lock lock;
    follow_schedule(is_last_of_epoch != 0);
    action = current_action;
    key |= static_cast<Word>(session.step_number);
    session.is_in_step = true;
    session.step_file = is_active(action) ? current_file.load() : 0;
  }
  if (is_active(action)) record(Kind::kStart, 0, std::span<const Word>(&key, 1));
  return action;
}

void peakscope_end_step() {
  if (current_action == 0) return;
  Word key = peakscope::pks::kStepKey;
  uint32_t file = 0;
  {
    const Recorder::Lock lock;
    if (!std::exchange(session.is_in_step, false)) return;
    key |= static_cast<Word>(session.step_number++);
    file = session.step_file;
  }
  if (file == current_file) record(Kind::kFinish, 0, std::span<const Word>(&key, 1));
  const Recorder::Lock lock;
  const bool saves = current_action == PEAKSCOPE_ACTIVE_AND_SAVE;
  ++session.step_in_epoch;
  follow_schedule();
  if (saves) Recorder::get().close_file();
}

void peakscope_begin_epoch(int64_t next_step) {
  peakscope_end_step();
  const Recorder::Lock lock;
  const bool is_pending = session.schedule && session.step_in_epoch > 0;
  session.step_in_epoch = 0;
  if (next_step >= 0) session.step_number = next_step;
  follow_schedule();
  if (is_pending) Recorder::get().close_file();
}
