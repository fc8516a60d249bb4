#pragma once

#include <unordered_map>

#include "plan/graph.hpp"

namespace interlock {

/// The lease that keeps an ordinary test apart, across runs, from those that a whole run orders it with.
struct OrderLease {
  const Job* named_after = nullptr;  ///< A first test of its group
  bool shared = false;
  bool comes_first = false;                 ///< No test of the group is before it
  std::vector<const Job*> nearest_earlier;  ///< A few of the tests that it is ordered behind
};

/// By job. Tests that DEPENDS or fixtures connect form a group with one lease, whichever of them a run
/// selects. No test follows another of the same depth, so the most numerous depth shares the lease.
std::unordered_map<std::size_t, OrderLease> order_leases(const Graph& graph);

}  // namespace interlock
