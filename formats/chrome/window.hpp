#pragma once

#include <exception>
#include <memory>

#include "formats/chrome/event.hpp"
#include "formats/json/repair.hpp"

namespace peakscope::chrome {

using Outcome = json::Repairer::Outcome;
constexpr size_t kNowhere = std::string_view::npos;

/// Collects the events of one window, on any thread, without touching anything shared.
class EventBatch {
 public:
  EventBatch() = default;
  EventBatch(const EventBatch&) = delete;
  EventBatch& operator=(const EventBatch&) = delete;
  virtual ~EventBatch() = default;

  virtual void clear() = 0;
  /// The event's text lasts until the batch is cleared.
  virtual void add(const Event& event) = 0;
  /// Hands the events on. Batches are committed one at a time, in file order.
  virtual void commit() = 0;
};

/// A stretch of the event array that starts where an event may start.
class Window {
 public:
  struct Result {
    size_t consumed = 0;  ///< What follows is an incomplete event, or lies past the array's end.
    size_t events = 0;
    bool closes_array = false;
    bool closes_after_comma = false;
    Notices notices;
    std::exception_ptr error;  ///< Counts only if the window turns out to start at a real event.
  };

  explicit Window(std::unique_ptr<EventBatch> events) : batch(std::move(events)) {}

  /// Fills `batch` and `result` from `text`, repairing it if it is damaged.
  void parse();

  json::PaddedText text;
  uint64_t offset = 0;
  bool is_final = false;
  std::unique_ptr<EventBatch> batch;
  Result result;

 private:
  void parse_valid(const json::PaddedText& events, bool is_repaired);
  void repair();
  bool take_bracket(size_t& at);
  bool take_separator(size_t& at);

  json::PaddedText repaired_;
  std::vector<uint64_t> repaired_offsets_;
};

/// Whether an object whose first key is one of an event's opens at `brace`.
bool opens_with_event_key(std::string_view text, size_t brace);

/// Where the last event of `text` seems to start, or npos. A guess: an object in args or in a string can look the same.
size_t guess_last_event_start(std::string_view text);

}  // namespace peakscope::chrome
