#pragma once

#include "plan/plan.hpp"

namespace interlock {

/// Makes sure that no job waits for a lease which its own run keeps until that job has ended. A service's
/// dependents share its claims; other conflicting jobs, and orchestrators, are ordered clear of the hold.
/// It is a mistake if no such order exists.
void arrange_around_holds(const Graph& graph, const RunFacts& facts, Plan& plan, Mistakes& mistakes);

/// What the run must be able to get for this claim, counting what its own services hold meanwhile.
Claim need_of(const Graph& graph, const Plan& plan, const Step& step, const EffectiveClaim& claim);

}  // namespace interlock
