#pragma once

#include <string>

#include "supervise/guardian_protocol.hpp"

namespace interlock {

/// What surrounded an attempt, beyond what its guardian saw.
struct Circumstances {
  std::string cancelled_because;  ///< Empty unless the job was being cancelled
  bool hidden_timer = false;      ///< CTest's own timer ended it
  bool service_ready = false;
  bool service_awaited = false;  ///< Dependents have yet to start
};

/// The state in which an attempt ends, and why.
Verdict outcome_of(const GuardianReport& report, const AttemptRules& rules,
                   const Circumstances& circumstances);

}  // namespace interlock
