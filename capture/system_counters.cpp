#include "capture/system_counters.hpp"

#include <peakscope/capture.h>
#include <pthread.h>
#include <unistd.h>

#include <charconv>
#include <condition_variable>
#include <thread>

#include "capture/recorder.hpp"

namespace peakscope::capture {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr double kMebibyte = 1 << 20;

/// The number that is `skipped` numbers past the start of `text`.
double number_in(std::string_view text, int skipped = 0) {
  uint64_t number = 0;
  for (; skipped >= 0; --skipped) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    text = {std::from_chars(text.begin(), text.end(), number).ptr, text.end()};
  }
  return static_cast<double>(number);
}

double number_after(std::string_view text, std::string_view key) {
  const size_t at = text.find(key);
  return at == kNowhere ? 0 : number_in(text.substr(at + key.size()));
}

/// Figures that only grow, of which the rates are wanted.
struct Totals {
  double seconds = 0;
  double cpu_seconds = 0;
  double disk_read = 0;
  double disk_written = 0;
  double received = 0;
  double sent = 0;
};

class Sampler {
 public:
  explicit Sampler(std::chrono::milliseconds interval) : interval_(interval), thread_([this] { run(); }) {}
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() {
    {
      const std::scoped_lock lock(mutex_);
      is_stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

 private:
  std::string_view read(const char* path) { return read_small_file(path, buffer_); }

  static void put(std::string_view name, double value) {
    write_record(Kind::kCounter, Recorder::get().name(name, ""),
                 std::span<const Word>(std::array{std::bit_cast<Word>(value)}));
  }

  Totals read_totals() {
    timespec cpu{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    const std::string_view io = read("/proc/self/io");
    Totals totals{static_cast<double>(monotonic_nanoseconds()) / 1e9,
                  static_cast<double>(cpu.tv_sec) + (static_cast<double>(cpu.tv_nsec) / 1e9),
                  number_after(io, "\nread_bytes:"), number_after(io, "\nwrite_bytes:")};
    const std::string_view interfaces = read("/proc/self/net/dev");
    for (size_t colon = interfaces.find(':'); colon != kNowhere; colon = interfaces.find(':', colon + 1)) {
      if (interfaces.substr(0, colon).ends_with(" lo")) continue;
      totals.received += number_in(interfaces.substr(colon + 1));
      totals.sent += number_in(interfaces.substr(colon + 1), 8);
    }
    return totals;
  }

  static void put_rates(const Totals& before, const Totals& now) {
    const auto rate = [&](double Totals::* total) {
      return std::max(now.*total - before.*total, 0.0) / (now.seconds - before.seconds);
    };
    put("process CPU (%)", 100 * rate(&Totals::cpu_seconds));
    put("process disk read (MiB/s)", rate(&Totals::disk_read) / kMebibyte);
    put("process disk written (MiB/s)", rate(&Totals::disk_written) / kMebibyte);
    put("system network received (MiB/s)", rate(&Totals::received) / kMebibyte);
    put("system network sent (MiB/s)", rate(&Totals::sent) / kMebibyte);
  }

  void put_levels() {
    put("process resident (MiB)", number_after(read("/proc/self/status"), "VmRSS:") / 1024);
    const std::string_view memory = read("/proc/meminfo");
    put("system available (MiB)", number_after(memory, "MemAvailable:") / 1024);
    put("system swap used (MiB)", (number_after(memory, "SwapTotal:") - number_after(memory, "SwapFree:")) / 1024);
  }

  /// A program whose main thread calls pthread_exit ends with its last thread, which must not be this one.
  bool is_last_thread() {
    const std::string_view status = read("/proc/self/status");
    return status.find("State:\tZ") != kNowhere && number_after(status, "Threads:") <= 2;
  }

  void run() {
    const Inside inside;
    pthread_setname_np(pthread_self(), "peakscope");
    std::optional<Totals> before;
    for (std::unique_lock lock(mutex_); !is_stopping_ && !is_last_thread();
         wake_.wait_for(lock, interval_, [&] { return is_stopping_; })) {
      const Totals now = read_totals();
      if (std::atomic_ref(peakscope_recording).load() != 0) {
        put_levels();
        if (before) put_rates(*before, now);
      }
      before = now;
    }
  }

  std::chrono::milliseconds interval_;
  std::array<char, 1 << 15> buffer_{};
  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_stopping_ = false;
  std::thread thread_;
};

std::atomic<Sampler*> sampler = nullptr;

}  // namespace

void start_system_counters(std::chrono::milliseconds interval) {
  const Undisturbed undisturbed;  // The thread inherits the blocked signals, so it takes none of the program's.
  const Inside inside;
  try {
    delete sampler.exchange(new Sampler(interval));
  } catch (const std::exception& error) {
    say({"system counters are off: ", error.what()});
  }
}

void stop_system_counters() {
  const Undisturbed undisturbed;
  const Inside inside;
  delete sampler.exchange(nullptr);
}

void forget_system_counters() { sampler = nullptr; }

}  // namespace peakscope::capture
