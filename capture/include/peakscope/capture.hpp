// Records scopes, steps, counters and allocations. Any thread may call anything.
// With PEAKSCOPE_DISABLE defined it all compiles away, and the program need not link libpeakscope.
#pragma once

#include <peakscope/capture.h>

#include <chrono>
#include <initializer_list>
#include <memory_resource>
#include <optional>
#include <stdexcept>
#include <string>

#ifdef PEAKSCOPE_DISABLE
#define PEAKSCOPE_CALL(call) decltype(call)()
#define PEAKSCOPE_SCOPE(...) static_cast<void>(0)
#else
#define PEAKSCOPE_CALL(call) call
#define PEAKSCOPE_JOIN_TOKENS(left, right) left##right
#define PEAKSCOPE_JOIN(left, right) PEAKSCOPE_JOIN_TOKENS(left, right)
/// A scope from here to the end of the block. It takes a literal name and, if wanted, a literal category.
#define PEAKSCOPE_SCOPE(...)                                                                                  \
  const ::peakscope::Scope PEAKSCOPE_JOIN(peakscope_scope_, __COUNTER__)([]() -> ::peakscope::detail::Site& { \
    static ::peakscope::detail::Site site{"" __VA_ARGS__};                                                    \
    return site;                                                                                              \
  }())
#endif

namespace peakscope {
// Parts of one program may differ in PEAKSCOPE_DISABLE, so each form has its own names.
#ifdef PEAKSCOPE_DISABLE
inline namespace disabled {
#else
inline namespace enabled {
#endif

namespace detail {

/// A constant, so that no guard is locked when it is first used.
struct Site {
  const char* name;
  const char* category = nullptr;
  uint32_t id = 0;
};

/// Takes a literal or a std::string.
struct Text {
  Text(const char* text) : characters(text) {}
  Text(const std::string& text) : characters(text.c_str()) {}
  const char* characters;
};

inline uint32_t id_of([[maybe_unused]] Text name, [[maybe_unused]] Text category = "") noexcept {
  return PEAKSCOPE_CALL(peakscope_name(name.characters, category.characters));
}

template <typename Exception>
void throw_if(const char* refusal) {
  if (refusal != nullptr) throw Exception(refusal);
}

}  // namespace detail

inline bool is_recording() noexcept {
  return PEAKSCOPE_CALL(__atomic_load_n(&peakscope_recording, __ATOMIC_RELAXED)) != 0;
}

/// Counts steps in each epoch: first `skip_first`, then `repeat` cycles of `wait`, `warmup` and `active`.
struct Schedule {
  int64_t skip_first = 0;
  int64_t wait = 0;
  int64_t warmup = 1;
  int64_t active = 4;
  int64_t repeat = 1;  ///< 0 for no end.
};

struct Options {
  std::string path = "capture.pks";                 ///< The rank, process and cycle are added to it as needed.
  bool overwrite = false;                           ///< Replace a file of that name, instead of taking another name.
  bool heap = false;                                ///< Needs `peakscope record --heap`.
  uint64_t max_bytes = 0;                           ///< Past it the oldest events go; 0 for no limit.
  std::chrono::milliseconds counter_interval{500};  ///< Of the system counters; 0 for none.
  std::optional<Schedule> schedule = std::nullopt;
  bool cuda = false;            ///< Also what the GPUs do, and NVTX ranges.
  bool mirror_to_nvtx = false;  ///< Each scope is also an NVTX range, for Nsight.
};

/// Records while it exists. Throws std::invalid_argument for options that contradict each other, but never for a file
/// that cannot be written.
class Session {
 public:
  explicit Session(const Options& options = {}) {
    if (options.counter_interval.count() < 0) throw std::invalid_argument("the counter interval is negative");
    const Schedule schedule = options.schedule.value_or(Schedule{});
    const peakscope_schedule steps{schedule.skip_first, schedule.wait, schedule.warmup, schedule.active,
                                   schedule.repeat};
    [[maybe_unused]] const peakscope_options plain{options.path.c_str(),
                                                   options.overwrite ? 1 : 0,
                                                   options.heap ? 1 : 0,
                                                   options.max_bytes,
                                                   static_cast<uint32_t>(options.counter_interval.count()),
                                                   options.schedule ? &steps : nullptr,
                                                   options.cuda ? 1 : 0,
                                                   options.mirror_to_nvtx ? 1 : 0};
    detail::throw_if<std::invalid_argument>(PEAKSCOPE_CALL(peakscope_start(&plain)));
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { PEAKSCOPE_CALL(peakscope_stop()); }

  /// The latest file. Empty if there is none.
  static std::string path() {
    char text[4096] = "";
    PEAKSCOPE_CALL(peakscope_path(text, sizeof text));
    return text;
  }
};

struct Arg : peakscope_arg {
  Arg(const char* name, double value) : peakscope_arg{name, nullptr, value} {}
  template <typename Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Arg(const char* name, Integer value) : Arg(name, static_cast<double>(value)) {}
  Arg(const char* name, detail::Text value) : peakscope_arg{name, value.characters, 0} {}
};

/// A scope whose name is known only at run time, or that has args. PEAKSCOPE_SCOPE is quicker.
class Scope {
 public:
  explicit Scope(detail::Text name, detail::Text category = "",
                 [[maybe_unused]] std::initializer_list<Arg> args = {}) noexcept {
    if (!is_recording()) return;
    [[maybe_unused]] const uint32_t id = detail::id_of(name, category);
    token_ = PEAKSCOPE_CALL(peakscope_begin_with_args(id, args.begin(), args.size()));
  }
  explicit Scope(detail::Site& site) noexcept {
    if (!is_recording()) return;
    uint32_t id = __atomic_load_n(&site.id, __ATOMIC_RELAXED);
    if (id == 0) __atomic_store_n(&site.id, id = detail::id_of(site.name, site.category), __ATOMIC_RELAXED);
    token_ = PEAKSCOPE_CALL(peakscope_begin(id));
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    if (token_ != 0) PEAKSCOPE_CALL(peakscope_end(token_));
  }

 private:
  uint32_t token_ = 0;
};

/// One turn of a loop, from here to the end of the block. Steps drive the schedule, and leaks are measured by them.
class Step {
 public:
  explicit Step([[maybe_unused]] bool is_last_of_epoch = false) noexcept
      : action_(PEAKSCOPE_CALL(peakscope_begin_step(is_last_of_epoch ? 1 : 0))) {}
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() { PEAKSCOPE_CALL(peakscope_end_step()); }

  /// PEAKSCOPE_SKIP, PEAKSCOPE_WARMUP, PEAKSCOPE_ACTIVE or PEAKSCOPE_ACTIVE_AND_SAVE.
  int action() const { return action_; }

 private:
  int action_;
};

/// Saves what is pending, and starts the schedule afresh.
inline void begin_epoch() noexcept { PEAKSCOPE_CALL(peakscope_begin_epoch(-1)); }
/// The same after loading a checkpoint, whose next step has this number.
inline void resume_at([[maybe_unused]] int64_t step) noexcept { PEAKSCOPE_CALL(peakscope_begin_epoch(step)); }

/// A span that need not nest, and may finish on another thread. It is recorded if it starts under one of `actions`.
class Marker {
 public:
  explicit Marker(detail::Text name, detail::Text category = "",
                  uint32_t actions = PEAKSCOPE_WARMUP | PEAKSCOPE_ACTIVE | PEAKSCOPE_ACTIVE_AND_SAVE)
      : marker_{detail::id_of(name, category), actions, 0, 0} {}
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;

  /// Throws std::logic_error if it has started already.
  void start() { detail::throw_if<std::logic_error>(PEAKSCOPE_CALL(peakscope_marker_start(&marker_))); }
  /// Throws std::logic_error if it has not started.
  void finish() { detail::throw_if<std::logic_error>(PEAKSCOPE_CALL(peakscope_marker_finish(&marker_))); }

 private:
  [[maybe_unused]] peakscope_marker marker_;
};

inline void instant([[maybe_unused]] detail::Text name, [[maybe_unused]] detail::Text category = "") noexcept {
  if (is_recording()) PEAKSCOPE_CALL(peakscope_instant(detail::id_of(name, category)));
}

inline void counter([[maybe_unused]] detail::Text name, [[maybe_unused]] double value) noexcept {
  if (is_recording()) PEAKSCOPE_CALL(peakscope_counter(detail::id_of(name), value));
}

inline void name_thread([[maybe_unused]] detail::Text name) noexcept {
  PEAKSCOPE_CALL(peakscope_name_thread(detail::id_of(name)));
}

/// Where a custom allocator reports its blocks: "cpu", "cuda:0", or any other name such as "arena".
class MemoryDevice {
 public:
  explicit MemoryDevice(detail::Text name) noexcept : id_(detail::id_of(name)) {}

  void allocated([[maybe_unused]] const void* address, [[maybe_unused]] size_t bytes) const noexcept {
    PEAKSCOPE_CALL(peakscope_allocated(id_, address, bytes));
  }
  /// Call it before the block can be reused.
  void freed([[maybe_unused]] const void* address) const noexcept { PEAKSCOPE_CALL(peakscope_freed(id_, address)); }

 private:
  [[maybe_unused]] uint32_t id_;
};

/// Reports what passes through it to `upstream`.
class TrackedResource : public std::pmr::memory_resource {
 public:
  explicit TrackedResource(detail::Text device, std::pmr::memory_resource* upstream = std::pmr::get_default_resource())
      : device_(device), upstream_(upstream) {}

 private:
  void* do_allocate(size_t bytes, size_t alignment) override {
    void* block = upstream_->allocate(bytes, alignment);
    device_.allocated(block, bytes);
    return block;
  }
  void do_deallocate(void* block, size_t bytes, size_t alignment) override {
    device_.freed(block);
    upstream_->deallocate(block, bytes, alignment);
  }
  bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override { return this == &other; }

  MemoryDevice device_;
  std::pmr::memory_resource* upstream_;
};

}  // inline namespace
}  // namespace peakscope
