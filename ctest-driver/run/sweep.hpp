#pragma once

#include "platform/poller.hpp"
#include "process/attempt.hpp"

namespace interlock {

/// Ends all that a dead supervisor left in the tree: a signal, the grace period, then the kill.
inline void sweep(ProcessTree& tree) {
  tree.ask_all_to_end();
  for (const Micros until = steady_now() + kGracePeriod; tree.reap() && steady_now() < until;) {
    wait_readable(tree.handle(), until - steady_now());
  }
  tree.kill_all();
}

}  // namespace interlock
