#pragma once

#include <mutex>
#include <optional>

#include "capture/destination.hpp"
#include "capture/id_table.hpp"
#include "capture/ring.hpp"
#include "capture/stack_memo.hpp"

namespace peakscope::capture {

/// One thread's place in the file. When the thread is gone, a new one goes on from there.
struct alignas(64) ThreadLog {
  Chunk chunk;
  uint64_t base_ticks = 0;
  std::atomic<uint32_t> generation = 0;
  uint32_t file_number = 0;
  std::atomic<bool> is_writing = false;
  std::atomic<bool> is_unwinding = false;
  pid_t thread_id = 0;
  StackMemo* stack_memo = nullptr;
};

struct ThreadState {
  ThreadLog* log;
  uint32_t name;
  bool
      is_inside;  ///< The recorder is running on this thread, so a further call comes from a signal handler or from it.
};

/// Any other model of thread-local storage may allocate on first use.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState this_thread{};

/// When this changes, every thread must take a fresh chunk before its next record.
inline std::atomic<uint32_t> current_generation = 1;
/// Numbers the file that is open or will be opened next. It is the token of that file's scopes.
inline std::atomic<uint32_t> current_file = 1;

/// Marks this thread as inside the recorder.
class Inside {
 public:
  Inside() : was_inside_(std::exchange(this_thread.is_inside, true)) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    this_thread.is_inside = was_inside_;
  }

 private:
  bool was_inside_;
};

/// The process's one file, its names and its threads.
class Recorder {
 public:
  /// Guards all of the recorder. Nothing under it takes the heap's locks or the loader's.
  class Lock {
   public:
    Lock() : held_(Recorder::get().mutex_) {}

   private:
    Undisturbed undisturbed_;
    Inside inside_;
    std::scoped_lock<std::mutex> held_;
  };

  static Recorder& get() { return immortal<Recorder>(); }

  // These take the lock if they need it.
  uint32_t name(std::string_view text, std::string_view category);
  /// Gives this thread room for a payload and a fresh time base. False if it may not record.
  bool prepare_thread(size_t payload_words);
  void count_loss();

  // These need the lock.
  void start(const Destination& destination);
  void stop();
  bool open_file();
  /// The next record opens another.
  void close_file();
  /// For a process that exits: what its last destructors do is still recorded.
  void mark_closed();
  void define(Kind kind, uint32_t id, std::span<const Word> payload);
  void define(Kind kind, uint32_t id, std::string_view payload);
  /// Stops recording with a message, and counts all further events as lost.
  void fail(int cause);
  void forget_parent();
  const Destination& destination() const { return destination_; }
  bool has_made_a_file() const { return has_made_a_file_; }
  const std::pmr::vector<ThreadLog*>& logs() const { return logs_; }

 private:
  enum class State : uint8_t { kOff, kOn, kFailed };

  template <typename Payload>
  void define_payload(Kind kind, uint32_t id, Payload payload);
  ThreadLog* adopt_log();
  bool renew_chunk(ThreadLog& log);
  bool begin_generation();
  bool prepare_locked(size_t payload_words);

  std::mutex mutex_;
  std::atomic<State> state_ = State::kOff;
  std::atomic<pks::FileHeader*> header_ = nullptr;
  bool has_made_a_file_ = false;
  Destination destination_;
  ChunkFile file_;
  std::optional<Ring> ring_;
  Chunk definitions_;
  IdTable name_ids_;
  std::pmr::vector<std::pmr::string> names_{own_memory()};
  std::pmr::vector<ThreadLog*> logs_{own_memory()};
  size_t last_adopted_ = 0;
};

/// Writes one record of this thread, which must be marked as Inside. Returns the file's number, or 0.
template <typename Payload>
[[gnu::always_inline]] inline uint32_t write_record(Kind kind, uint32_t id, Payload payload) {
  const size_t words = Chunk::words_of(payload);
  for (;;) {
    if (ThreadLog* log = this_thread.log) [[likely]] {
      log->is_writing.store(true, std::memory_order_release);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      const uint64_t elapsed = ticks() - log->base_ticks;
      if (log->generation.load(std::memory_order_relaxed) == current_generation.load(std::memory_order_relaxed) &&
          log->chunk.has_room(words) && elapsed <= UINT32_MAX) [[likely]] {
        log->chunk.put(kind, id, elapsed, payload);
        log->is_writing.store(false, std::memory_order_release);
        return log->file_number;
      }
      log->is_writing.store(false, std::memory_order_release);
    }
    if (!Recorder::get().prepare_thread(words)) return 0;
  }
}

/// The same from outside. A signal handler that has interrupted the recorder loses its record.
template <typename Payload = std::span<const Word>>
[[gnu::always_inline]] inline uint32_t record(Kind kind, uint32_t id, Payload payload = {}) {
  if (this_thread.is_inside) [[unlikely]] {
    Recorder::get().count_loss();
    return 0;
  }
  const Inside inside;
  return write_record(kind, id, payload);
}

}  // namespace peakscope::capture
