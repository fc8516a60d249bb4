#pragma once

#include <cstdint>

#include "base/clock.hpp"

namespace interlock {

/// Says when tool-queue.json is worth replacing. It is written whole, so a large one is written less often:
/// the bytes then follow the events and the time, and not the size of the run.
class QueueSchedule {
 public:
  void note_event() { ++events_; }

  /// Times are steady.
  void note_write(std::int64_t bytes, Micros now) {
    has_shown_events_ = has_shown_events_ || events_ > 0;
    events_ = 0;
    bytes_ = bytes;
    written_at_ = now;
  }

  bool is_due(Micros now) const {
    const auto allowed_at = [&](std::int64_t bytes_a_second) {
      return (now - written_at_) / kMillisecond * bytes_a_second / 1000;
    };
    if (events_ == 0) {
      return bytes_ <= allowed_at(kIdleRate);
    }
    return !has_shown_events_ || (bytes_ <= allowed_at(kHighestRate) &&
                                  bytes_ <= events_ * kBytesForEvent + allowed_at(kStaleRate));
  }

 private:
  static constexpr std::int64_t kBytesForEvent = 100000;
  // In bytes a second.
  static constexpr std::int64_t kIdleRate = 10000;  ///< Only the clocks would change
  static constexpr std::int64_t kStaleRate = 100000;
  static constexpr std::int64_t kHighestRate = 1000000;

  std::int64_t events_ = 0;  ///< Since the last write
  std::int64_t bytes_ = 0;
  Micros written_at_ = 0;
  bool has_shown_events_ = false;
};

}  // namespace interlock
