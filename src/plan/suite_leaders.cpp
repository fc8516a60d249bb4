#include "plan/suite_leaders.hpp"

#include <algorithm>

#include "plan/selection.hpp"

namespace interlock {
namespace {

// Sorted. A suite's own tests may be all that brings these into a filtered run, so they cannot bring it in.
Indexes jobs_needed_by_cleanups(const Graph& graph, const Plan& plan) {
  Indexes cleanups;
  for (const Step& step : plan.steps) {
    if (!step.job->native.fixtures_cleanup.empty()) {
      cleanups.push_back(step.index_in_graph);
    }
  }
  return with_all_needed(graph, cleanups);
}

}  // namespace

bool has_too_many_pairs(std::size_t members, std::size_t dependents) {
  constexpr std::size_t kMostFixtureEdges = 10000;
  constexpr std::size_t kFew = 10;
  return members > kFew && dependents > kFew && members * dependents > kMostFixtureEdges;
}

bool can_lead_or_follow(const Job& job) {
  return !job.is_optional() && !job.has_namesake && !job.native.disabled;
}

void follow_suite_leaders(const Graph& graph, Plan& plan) {
  const auto is_crowded = [](const NeededSuite& suite) {
    return has_too_many_pairs(suite.members.size(), suite.dependents.size());
  };
  if (std::ranges::none_of(plan.suites, is_crowded)) {
    return;
  }
  const Indexes for_cleanups = jobs_needed_by_cleanups(graph, plan);
  const Ordering serial = serial_ordering(plan);
  Indexes place_of_leader(plan.suites.size(), SIZE_MAX);
  for (std::size_t place = 0; place < serial.order.size(); ++place) {
    Step& step = plan.steps[serial.order[place]];
    for (const std::size_t suite : step.needed_suites) {
      if (!is_crowded(plan.suites[suite]) || !can_lead_or_follow(*step.job)) {
        continue;
      }
      std::size_t& leader = place_of_leader[suite];
      // A serial run that came to this step before the leader would order the suite's tests anew.
      if (leader < serial.reached_at[place]) {
        step.implied_suites.push_back(suite);
        if (!std::ranges::binary_search(step.after, serial.order[leader])) {
          for (Indexes* edges : {&step.after, &step.added_after}) {
            edges->insert(std::ranges::lower_bound(*edges, serial.order[leader]), serial.order[leader]);
          }
        }
      } else if (leader == SIZE_MAX && !std::ranges::binary_search(for_cleanups, step.index_in_graph)) {
        leader = place;
      }
    }
  }
}

}  // namespace interlock
