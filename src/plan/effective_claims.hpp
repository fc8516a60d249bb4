#pragma once

#include "plan/plan.hpp"

namespace interlock {

/// Gives each step its own claims, those that its native properties stand for, and its gates.
void add_effective_claims(const Graph& graph, const RunFacts& facts, Plan& plan, Mistakes& mistakes);

std::string origin_name(ClaimOrigin origin);

/// Makes one of the job's claims in a parallel run as strict as a serial run needs it.
void make_serial(Claim& claim, const Job& job);

/// For a step of a serial run that cannot overlap the ordinary tests of the project's other serial runs: a
/// claim that says which runs those are.
std::optional<Claim> turn_claim_of(const Step& step);

}  // namespace interlock
