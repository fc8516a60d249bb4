#pragma once

#include "plan/plan.hpp"

namespace interlock {

/// For a parallel run whose sandboxes are denied: has the jobs that would have shared one finish, and end
/// what they left, before the next begin.
void arrange_turns(const RunFacts& facts, const std::vector<Indexes>& joins, Plan& plan);

}  // namespace interlock
