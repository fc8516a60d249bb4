#pragma once

#include <optional>
#include <string>

#include "lease/wait_graph.hpp"

namespace interlock {

/// How long a job waits with nothing in its way progressing, unless it has a bound of its own.
constexpr Micros kDefaultStallLimit = 300 * kSecond;

/// Decides when a wait is worth a line on the console, and when to give up. Times are steady.
class WaitClock {
 public:
  /// `give_up_at` is the user's own bound, which replaces the stall limit.
  WaitClock(Micros now, std::optional<Micros> give_up_at, Micros stall_limit)
      : announce_at_(now + kQuietWait),
        give_up_at_(give_up_at),
        stall_limit_(stall_limit),
        progress_at_(now) {}

  void observe(const Blockage& blockage, Micros now);

  bool expired(Micros now) const { return now >= expires_at(); }
  /// Whether to print the wait's one line now. It is true at most once.
  bool take_announcement(Micros now);
  Micros due() const { return std::max(paused_until_, std::min(announce_at_, expires_at())); }
  /// Nothing is due before then, or before the next observation.
  void pause_until(Micros time) { paused_until_ = time; }

  /// "it gave up waiting for host:gpu, held by ..."
  std::string expiry_text(const Blockage& blockage) const;

 private:
  static constexpr Micros kQuietWait = 3 * kSecond;

  Micros expires_at() const;

  Micros announce_at_;
  std::optional<Micros> give_up_at_;
  Micros stall_limit_;
  Micros progress_at_;
  Micros paused_until_ = 0;
  std::uint64_t progress_ = 0;
  bool only_own_run_ = false;
};

}  // namespace interlock
