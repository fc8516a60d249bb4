#pragma once

#include <functional>

#include "platform/poller.hpp"
#include "supervise/attempt.hpp"

namespace interlock {

/// Ends all that a dead supervisor left in the tree: a signal, the grace period, then the kill.
/// The kill waits for any `guardians_remain`, since a guardian may soon be its job's last supervisor.
inline void sweep(ProcessTree& tree, const std::function<bool()>& guardians_remain = {}) {
  tree.ask_all_to_end();
  for (const Micros until = steady_now() + kGracePeriod; tree.reap() && steady_now() < until;) {
    wait_readable(tree.handle(), until - steady_now());
  }
  while (guardians_remain && tree.reap() && guardians_remain()) {
    wait_readable(tree.handle(), kSecond);
  }
  tree.kill_all();
}

}  // namespace interlock
