#include "coordinator/guardian_pool.hpp"

#include <algorithm>

#include "supervise/guardian.hpp"
#include "supervise/guardian_protocol.hpp"

namespace interlock {

void Guardian::stop(bool interrupted) {
  if (duty != Duty::Idle && !std::exchange(told_to_stop, true)) {
    process.channel.send({{std::string(interrupted ? guard::kStopInterrupted : guard::kStop)}});
  }
}

Guardian& GuardianPool::idle_guardian() {
  const auto idle = std::ranges::find_if(guardians_, [](const Guardian& guardian) {
    return guardian.duty == Guardian::Duty::Idle && !guardian.retiring;
  });
  if (idle != guardians_.end()) {
    return *idle;
  }
  Guardian& fresh = guardians_.emplace_back(Guardian{start_guardian(address_)});
  fresh.token = token_of(fresh.process.id);
  return fresh;
}

bool GuardianPool::any_busy() const {
  return std::ranges::any_of(guardians_,
                             [](const Guardian& guardian) { return guardian.duty != Guardian::Duty::Idle; });
}

}  // namespace interlock
