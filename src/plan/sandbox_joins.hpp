#pragma once

#include "plan/plan.hpp"

namespace interlock {

/// For each step that will run, and then each suite: the earlier nodes whose processes and temp files it may
/// rely on.
std::vector<Indexes> joins_in(const Graph& graph, const Plan& plan);

/// The steps that will run, in the sets that the joins connect. Both keep the given order.
std::vector<Indexes> joined_sets(const Plan& plan, const std::vector<Indexes>& joins, const Indexes& order);

}  // namespace interlock
