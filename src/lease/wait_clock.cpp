#include "lease/wait_clock.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace interlock {

void WaitClock::observe(const Blockage& blockage, Micros now) {
  if (blockage.progress != progress_ || only_own_run_ || paused_until_ != 0) {
    progress_ = blockage.progress;
    progress_at_ = now;
  }
  progress_at_ = std::max(progress_at_, blockage.bounded_until);
  only_own_run_ = blockage.only_own_run;
  paused_until_ = 0;
}

// Waiting for the run's own jobs is scheduling, which CTest does not bound either.
Micros WaitClock::expires_at() const {
  return only_own_run_ ? kNever : give_up_at_.value_or(progress_at_ + stall_limit_);
}

bool WaitClock::take_announcement(Micros now) {
  if (now < announce_at_) {
    return false;
  }
  announce_at_ = only_own_run_ ? now + kQuietWait : kNever;
  return !only_own_run_;
}

std::string WaitClock::expiry_text(const Blockage& blockage) const {
  return give_up_at_ ? "its queue timeout expired waiting for " + blockage_text(blockage)
                     : fmt::format("it gave up after {} without progress, waiting for {}",
                                   duration_text(stall_limit_), blockage_text(blockage));
}

std::string blockage_text(const Blockage& blockage) {
  const char* relation = "queued behind";
  if (blockage.state == TicketState::Granted) {
    relation = "held by";
  } else if (blockage.state == TicketState::Held) {
    relation = "kept for the dependents of";
  }
  auto text = fmt::format("{}, {} '{}' (run {}, {})", blockage.resource, relation, blockage.job, blockage.run,
                          blockage.workspace);
  if (blockage.alone_by_default && blockage.resource == "host:gate") {
    text += fmt::format("; '{}' runs alone unless it is PARALLEL_SAFE", blockage.job);
  }
  return text;
}

}  // namespace interlock
