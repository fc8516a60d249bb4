#pragma once

#include <optional>

#include "plan/plan.hpp"

namespace interlock {

struct StepUse {
  std::size_t step = 0;
  bool exclusive = false;
  bool leaves_state = false;
};
/// The uses of one resource, in serial order. An exclusive one must keep its place among all the others.
using StepUses = std::vector<StepUse>;

/// For each step, those that the runner must end first to keep these orders. None if it cannot be told in a
/// way that it could follow.
std::optional<std::vector<Indexes>> edges_for(const std::vector<StepUses>& orders, const Plan& plan,
                                              RunnerLevel level);

/// A serial CTest walks every path along the steps' edges before its first test. Services that take turns,
/// and suites that need suites, multiply those paths.
bool has_many_paths(const Plan& plan);

}  // namespace interlock
