#include "formats/snapshot/pickle.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <cstring>
#include <vector>

#include "formats/model/error.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace peakscope {

/// Runs the data opcodes of protocols 2 to 5, which Python's pickletools module describes.
class PickleMachine {
 public:
  using Value = Pickle::Value;
  using Kind = Pickle::Kind;

  PickleMachine(Pickle& pickle, Input& input, const ReadOptions& options)
      : pickle_(pickle), input_(input), stream_(input.open_at(0)), options_(options) {}

  [[gnu::flatten]] void run() {
    pickle_.nodes_.push_back({});
    pickle_.runs_.push_back({});
    for (uint8_t opcode = 0; (opcode = take<uint8_t>()) != '.';) {
      if (!use_memo(opcode) && !push_scalar(opcode)) build_container(opcode);
    }
    pickle_.root_ = top();
    pickle_.bytes_read_ = position();
  }

 private:
  uint64_t position() const { return buffer_offset_ + at_; }

  [[noreturn, gnu::noinline]] void fail(std::string_view what) const {
    throw Error(fmt::format("the pickle {} at byte {}", what, position()));
  }

  [[gnu::noinline]] void refill(uint64_t size) {
    constexpr size_t kChunk = size_t{256} << 10;
    if (size > kLargestEvent) fail(fmt::format("has a value over the limit of {} MiB", kLargestEvent >> 20));
    options_.check_memory(pickle_.bytes_used() + ((stack_.size() + memo_.size()) * sizeof(Value)) +
                          (lists_.capacity() * sizeof(*lists_.begin())));
    if (std::max(pickle_.items_.size(), stack_.size()) + std::max(pickle_.nodes_.size(), pickle_.runs_.size()) >
        INT32_MAX)
      fail("has too many values");
    if (options_.on_progress) options_.on_progress(input_.file().progress());
    buffer_.erase(0, at_);
    buffer_offset_ += std::exchange(at_, 0);
    while (buffer_.size() < size && stream_->append_to(buffer_, kChunk)) {
    }
    if (buffer_.size() < size) fail("is truncated");
  }

  std::string_view take_bytes(uint64_t size) {
    if (buffer_.size() - at_ < size) [[unlikely]] {
      refill(size);
    }
    return {buffer_.data() + std::exchange(at_, at_ + size), size};
  }

  template <typename Integer>
  Integer take() {
    Integer value = 0;
    std::memcpy(&value, take_bytes(sizeof value).data(), sizeof value);
    return value;
  }

  void push(Kind kind, int64_t payload = 0) {
    stack_.push_back(static_cast<Value>(pickle_.nodes_.size()));
    pickle_.nodes_.push_back({.payload = payload, .kind = kind});
  }
  void push_text(uint64_t size) { push(Kind::kText, static_cast<int64_t>(pickle_.texts_.intern(take_bytes(size)))); }
  void push_skipped(uint64_t size) {
    take_bytes(size);
    stack_.push_back({});
  }
  /// Keeps the low 64 bits, which is all of any address.
  void push_long(uint64_t size) {
    const std::string_view bytes = take_bytes(size);
    int64_t value = !bytes.empty() && static_cast<signed char>(bytes.back()) < 0 ? -1 : 0;
    std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
    push(Kind::kInteger, value);
  }

  bool push_scalar(uint8_t opcode) {
    switch (opcode) {
      case 'N': push_skipped(0); break;                         // NONE
      case 0x88: push(Kind::kInteger, 1); break;                // NEWTRUE
      case 0x89: push(Kind::kInteger, 0); break;                // NEWFALSE
      case 'K': push(Kind::kInteger, take<uint8_t>()); break;   // BININT1
      case 'M': push(Kind::kInteger, take<uint16_t>()); break;  // BININT2
      case 'J': push(Kind::kInteger, take<int32_t>()); break;   // BININT
      case 0x8A: push_long(take<uint8_t>()); break;             // LONG1
      case 0x8B: push_long(take<uint32_t>()); break;            // LONG4
      case 'G': push_skipped(sizeof(double)); break;            // BINFLOAT
      case 'U':                                                 // SHORT_BINSTRING
      case 0x8C: push_text(take<uint8_t>()); break;             // SHORT_BINUNICODE
      case 'T':                                                 // BINSTRING
      case 'X': push_text(take<uint32_t>()); break;             // BINUNICODE
      case 0x8D: push_text(take<uint64_t>()); break;            // BINUNICODE8
      case 'C': push_skipped(take<uint8_t>()); break;           // SHORT_BINBYTES
      case 'B': push_skipped(take<uint32_t>()); break;          // BINBYTES
      case 0x8E:                                                // BINBYTES8
      case 0x96: push_skipped(take<uint64_t>()); break;         // BYTEARRAY8
      default: return false;
    }
    return true;
  }

  Value top() const {
    if (stack_.empty()) fail("is damaged: a value is missing");
    return stack_.back();
  }

  void remember(size_t index) {
    if (index > memo_.size() + 1) fail("is damaged: its memo has a gap");
    while (index >= memo_.size()) memo_.push_back({});
    memo_[index] = top();
  }
  void recall(size_t index) {
    if (index >= memo_.size()) fail("is damaged: it refers to a value that it lacks");
    stack_.push_back(memo_[index]);
  }

  /// Most of a snapshot is stacks, whose frames are recalled one after another. Here the position stays in a register.
  void recall_more() {
    constexpr size_t kLength = 1 + sizeof(uint32_t);
    const std::string_view bytes = buffer_;
    size_t at = at_;
    for (uint32_t index = 0; bytes.size() - at >= kLength && bytes[at] == 'j'; at += kLength) {
      std::memcpy(&index, &bytes[at + 1], sizeof index);
      if (index >= memo_.size()) break;
      stack_.push_back(memo_[index]);
    }
    at_ = at;
  }

  bool use_memo(uint8_t opcode) {
    switch (opcode) {
      case 'h': recall(take<uint8_t>()); break;     // BINGET
      case 'j': recall(take<uint32_t>()); break;    // LONG_BINGET
      case 'q': remember(take<uint8_t>()); break;   // BINPUT
      case 'r': remember(take<uint32_t>()); break;  // LONG_BINPUT
      case 0x94: remember(memo_.size()); break;     // MEMOIZE
      default: return false;
    }
    if (opcode == 'j') recall_more();
    return true;
  }

  size_t count_since_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) fail("is damaged: a mark is missing");
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  /// Returns where the items start. Entries repeat few stacks, so a list shares the items of an equal one.
  uint32_t store(Kind kind, std::span<const Value> items) {
    Column<Value>& stored = pickle_.items_;
    const auto end = static_cast<uint32_t>(stored.size());
    pickle_.items_in_file_ += items.size();
    if (kind == Kind::kList && items.size() > 1) {
      const uint32_t first = lists_.try_emplace(XXH3_64bits(items.data(), items.size_bytes()), end).first->second;
      if (items.size() <= end - first && std::equal(items.begin(), items.end(), &stored[first])) return first;
    }
    stored.append(items);
    return end;
  }

  /// Moves the top `count` values into the container below them.
  void fill(Kind kind, size_t count) {
    if (count >= stack_.size()) fail("is damaged: a value is missing");
    Pickle::Node& node = pickle_.nodes_[stack_[stack_.size() - count - 1]];
    if (node.kind != kind || (kind == Kind::kDictionary && count % 2 != 0)) fail("is damaged: items have no container");
    const auto run = static_cast<uint32_t>(pickle_.runs_.size());
    pickle_.runs_.push_back({store(kind, std::span(stack_).last(count)), static_cast<uint32_t>(count)});
    (node.first_run == 0 ? node.first_run : pickle_.runs_[node.payload].next) = run;
    node.payload = run;
    stack_.resize(stack_.size() - count);
  }

  void make_tuple(size_t count) {
    if (count > stack_.size()) fail("is damaged: a value is missing");
    push(Kind::kList);
    std::rotate(stack_.end() - static_cast<ptrdiff_t>(count) - 1, stack_.end() - 1, stack_.end());
    fill(Kind::kList, count);
  }

  void mark() {
    if (marks_.size() >= kDeepestNesting) fail(fmt::format("is nested deeper than the limit of {}", kDeepestNesting));
    marks_.push_back(stack_.size());
  }

  void build_container(uint8_t opcode) {
    switch (opcode) {
      case 0x80: take<uint8_t>(); break;                             // PROTO
      case 0x95: take<uint64_t>(); break;                            // FRAME
      case '(': mark(); break;                                       // MARK
      case '}': push(Kind::kDictionary); break;                      // EMPTY_DICT
      case ']':                                                      // EMPTY_LIST
      case ')':                                                      // EMPTY_TUPLE
      case 0x8F: push(Kind::kList); break;                           // EMPTY_SET
      case 'a': fill(Kind::kList, 1); break;                         // APPEND
      case 'e':                                                      // APPENDS
      case 0x90: fill(Kind::kList, count_since_mark()); break;       // ADDITEMS
      case 's': fill(Kind::kDictionary, 2); break;                   // SETITEM
      case 'u': fill(Kind::kDictionary, count_since_mark()); break;  // SETITEMS
      case 't':                                                      // TUPLE
      case 0x91: make_tuple(count_since_mark()); break;              // FROZENSET
      case 0x85:                                                     // TUPLE1
      case 0x86:                                                     // TUPLE2
      case 0x87: make_tuple(opcode - 0x84U); break;                  // TUPLE3
      default: fail(fmt::format("holds more than plain data, so it is no memory snapshot: opcode 0x{:02x}", opcode));
    }
  }

  Pickle& pickle_;
  Input& input_;
  std::unique_ptr<Stream> stream_;
  const ReadOptions& options_;
  std::string buffer_;
  size_t at_ = 0;
  uint64_t buffer_offset_ = 0;
  std::vector<Value> stack_;
  Column<Value> memo_;
  absl::flat_hash_map<uint64_t, uint32_t> lists_;  ///< Where their items start, by a hash of those.
  std::vector<size_t> marks_;
};

Pickle::Pickle(Input& input, const ReadOptions& options) { PickleMachine(*this, input, options).run(); }

uint64_t Pickle::bytes_used() const {
  return (nodes_.size() * sizeof(Node)) + (runs_.size() * sizeof(Run)) + (items_.size() * sizeof(Value)) +
         texts_.bytes_used();
}

std::optional<int64_t> Pickle::integer(Value value) const {
  return nodes_[value].kind == Kind::kInteger ? std::optional(nodes_[value].payload) : std::nullopt;
}

std::string_view Pickle::text(Value value) const {
  return nodes_[value].kind == Kind::kText ? texts_[static_cast<StringId>(nodes_[value].payload)] : "";
}

Pickle::Value Pickle::member(Value dictionary, std::string_view key) const {
  if (nodes_[dictionary].kind != Kind::kDictionary) return {};
  for (uint32_t run = nodes_[dictionary].first_run; run != 0; run = runs_[run].next) {
    for (std::span items = items_of(run); !items.empty(); items = items.subspan(2)) {
      if (text(items[0]) == key) return items[1];
    }
  }
  return {};
}

Pickle::ListKey Pickle::key_of(Value list) const {
  const Run& run = runs_[nodes_[list].first_run];
  return run.next == 0 ? ListKey(run.first, run.count) : ListKey(list, UINT32_MAX);
}

std::span<const Pickle::Value> Pickle::items_of(uint32_t run) const {
  constexpr uint64_t kMostPasses = 32;
  items_visited_ += runs_[run].count + 1;
  if (items_visited_ > kMostPasses * (items_in_file_ + runs_.size())) {
    throw Error("the pickle repeats its containers far more than a memory snapshot does");
  }
  return {items_.begin() + runs_[run].first, runs_[run].count};
}

}  // namespace peakscope
