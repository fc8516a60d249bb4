#pragma once

#include "engine/messages.hpp"
#include "supervise/guardian_protocol.hpp"

namespace interlock {

/// A guardian's report in the engine's terms.
input::Ended outcome_of(std::size_t job, const GuardianReport& report, const AttemptRules& rules);

/// What its private network kept from the job, and the keyword that frees it. Empty for nothing.
std::string miss_text(const GuardianReport& report, bool is_service);

}  // namespace interlock
