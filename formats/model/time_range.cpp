#include <map>

#include "formats/model/finish.hpp"

namespace peakscope {
namespace {

constexpr Nanoseconds kMinute = 60'000'000'000;
constexpr Nanoseconds kHour = 60 * kMinute;

/// The events that start within one minute.
struct Cluster {
  TimeRange range{kLatestTime, -kLatestTime};
  uint64_t count = 0;
  uint64_t first_offset = UINT64_MAX;

  void add(const Cluster& other) {
    range = {std::min(range.from, other.range.from), std::max(range.to, other.range.to)};
    count += other.count;
    first_offset = std::min(first_offset, other.first_offset);
  }
  bool is_at_zero() const { return range.from == 0 && range.to < kMinute; }
};

class Clusters {
 public:
  void add(Nanoseconds start, Nanoseconds end, uint64_t offset = UINT64_MAX) {
    if (start / kMinute != minute_) {
      flush();
      minute_ = start / kMinute;
    }
    pending_.add({{start, end}, 1, offset});
  }

  std::vector<Cluster> in_order() {
    flush();
    std::vector<Cluster> clusters;
    clusters.reserve(by_minute_.size());
    for (const auto& [minute, cluster] : by_minute_) clusters.push_back(cluster);
    return clusters;
  }

 private:
  void flush() {
    if (pending_.count > 0) by_minute_[minute_].add(std::exchange(pending_, {}));
  }

  std::map<int64_t, Cluster> by_minute_;
  int64_t minute_ = 0;
  Cluster pending_;
};

std::vector<Cluster> cluster_events(Trace& trace) {
  constexpr Nanoseconds kMonth = 24 * kHour * 30;
  Clusters clusters;
  for (const Track& track : trace.tracks) {
    for (const Span& span : track.spans) {
      // Where a kernel's start was not recorded, its duration is its end.
      const bool lacks_start =
          span.start == 0 && (track.kind == TrackKind::kDevice || span.end > kMonth) && span.end > kMinute;
      const bool ends_far = span.end - span.start > kMonth;
      if (ends_far && !lacks_start) trace.notices.add(NoticeKind::kFarTimestamp, span.offset);
      clusters.add(span.start, lacks_start || ends_far ? span.start : span.end, span.offset);
    }
  }
  for (const Instant& instant : trace.instants) clusters.add(instant.time, instant.time, instant.offset);
  for (const DeviceMemory& memory : trace.memory) {
    for (const MemoryRecord& record : memory.records) clusters.add(record.time, record.time);
  }
  for (const Counter& counter : trace.counters) {
    for (const CounterSample& sample : counter.samples) clusters.add(sample.time, sample.time);
  }
  return clusters.in_order();
}

size_t median_cluster(const std::vector<Cluster>& clusters) {
  uint64_t total = 0;
  for (const Cluster& cluster : clusters) total += cluster.count;
  size_t index = 0;
  for (uint64_t seen = clusters[0].count; 2 * seen <= total; seen += clusters[index].count) ++index;
  return index;
}

/// A zero is a common mark for "not recorded", so it is doubted sooner than other times.
bool belongs_with(const Cluster& body, const Cluster& other) {
  const Nanoseconds gap = std::max(other.range.from - body.range.to, body.range.from - other.range.to);
  const Nanoseconds length = body.range.to - body.range.from;
  return other.is_at_zero() ? gap <= kMinute || gap / 10 <= length : gap <= 24 * kHour || gap / 100 <= length;
}

}  // namespace

TimeRange find_time_range(Trace& trace) {
  const std::vector<Cluster> clusters = cluster_events(trace);
  if (clusters.empty()) return {0, 0};
  size_t first = median_cluster(clusters);
  size_t last = first;
  Cluster body = clusters[first];
  for (bool grew = true; grew;) {
    const bool left = first > 0 && belongs_with(body, clusters[first - 1]);
    const bool right = last + 1 < clusters.size() && belongs_with(body, clusters[last + 1]);
    if (left) body.add(clusters[--first]);
    if (right) body.add(clusters[++last]);
    grew = left || right;
  }
  for (size_t index = 0; index < clusters.size(); ++index) {
    const Cluster& cluster = clusters[index];
    if (first <= index && index <= last) continue;
    trace.notices.add(cluster.is_at_zero() ? NoticeKind::kZeroTimestamp : NoticeKind::kFarTimestamp,
                      cluster.first_offset == UINT64_MAX ? 0 : cluster.first_offset, cluster.count);
  }
  return body.range;
}

}  // namespace peakscope
