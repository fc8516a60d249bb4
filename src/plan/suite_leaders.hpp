#pragma once

#include "plan/plan.hpp"

namespace interlock {

/// CTest keeps an edge for each pair of a suite's test and a dependent, and searches all tests for each edge.
/// This says whether there are too many pairs for that.
bool has_too_many_pairs(std::size_t members, std::size_t dependents);

/// Whether CTest can order the job by its name, and will list it whenever its options pick it.
bool can_lead_or_follow(const Job& job);

/// Where there are too many pairs, one dependent leads: the test runner is told that it needs the suite, and
/// that the others come after it. The suite is then among their `implied_suites`, and only the engine blocks
/// them. The serial order stays as it is.
void follow_suite_leaders(const Graph& graph, Plan& plan);

}  // namespace interlock
