#pragma once

#include "plan/priority.hpp"

namespace interlock {

struct Rivalry {
  std::size_t runs_ahead = 0;  ///< Live runs of the project that started earlier
  std::int64_t slots = 1;
  bool waiters_take_slots = true;
};

/// The order in which to start the steps, so that the run seldom wants what the runs ahead are using. Those
/// have the same tests and, left alone, would start them in the same order. Empty if that is the best order.
Indexes staggered_order(const Graph& graph, const Plan& plan, const Durations& durations,
                        const Rivalry& rivalry);

}  // namespace interlock
