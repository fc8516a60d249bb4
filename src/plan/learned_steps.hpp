#pragma once

#include "plan/plan.hpp"

namespace interlock {

/// Gives the steps their learned claims, the order that those need, and the holds that keep other runs off.
/// The order follows the steps' serial order, so it adds no cycle.
void add_learned_claims(const Graph& graph, const RunFacts& facts, Plan& plan);

}  // namespace interlock
