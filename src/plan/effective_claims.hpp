#pragma once

#include "plan/plan.hpp"

namespace interlock {

/// Gives each step its own claims, those that its native properties stand for, and its gates.
void add_effective_claims(const Graph& graph, const RunFacts& facts, Plan& plan);

std::string origin_name(ClaimOrigin origin);

/// One of the job's claims in a parallel run, made as strict as a serial run needs it.
Claim as_in_serial_run(Claim claim, const Job& job);

}  // namespace interlock
