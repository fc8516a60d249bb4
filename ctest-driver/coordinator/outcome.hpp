#pragma once

#include "engine/messages.hpp"
#include "supervise/guardian_protocol.hpp"

namespace interlock {

/// A guardian's report in the engine's terms.
input::Ended outcome_of(std::size_t job, const GuardianReport& report, const AttemptRules& rules);

}  // namespace interlock
