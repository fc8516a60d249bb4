#include "plan/lanes.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <numeric>

namespace interlock {
namespace {

// CTest's checks grow with the square of the length of a lane.
constexpr std::size_t kMostStepsInLanes = 2000;

// The connected groups of steps that hold, in the order of their first steps: the same in every checkout.
std::vector<Indexes> holding_chains(const Plan& plan) {
  if (std::ranges::none_of(plan.steps, &Step::keeps_claims)) {
    return {};
  }
  boost::disjoint_sets_with_storage<> groups(plan.nodes());
  const auto edges = earlier_nodes(plan);
  for (std::size_t at = 0; at < edges.size(); ++at) {
    for (const std::size_t earlier : edges[at]) {
      groups.union_set(at, earlier);
    }
  }
  std::vector<Indexes> chains;
  std::map<std::size_t, std::size_t> chain_of_group;
  for (std::size_t at = 0; at < plan.steps.size(); ++at) {
    const auto [chain, fresh] = chain_of_group.emplace(groups.find_set(at), chains.size());
    (fresh ? chains.emplace_back() : chains[chain->second]).push_back(at);
  }
  std::erase_if(chains, [&](const Indexes& chain) {
    const auto cannot_be_named = [&](std::size_t at) {
      return plan.steps[at].job->has_namesake || plan.steps[at].excluded;
    };
    return std::ranges::none_of(chain, [&](std::size_t at) { return plan.steps[at].keeps_claims(); }) ||
           std::ranges::any_of(chain, cannot_be_named);
  });
  return chains;
}

Indexes last_steps(const Plan& plan, const Indexes& chain) {
  Indexes followed;
  for (const std::size_t at : chain) {
    followed.insert(followed.end(), plan.steps[at].after.begin(), plan.steps[at].after.end());
  }
  make_unique(followed);
  Indexes last;
  std::ranges::set_difference(chain, followed, std::back_inserter(last));
  std::erase_if(last, [&](std::size_t at) { return !plan.steps[at].member_of.empty(); });
  return last;
}

}  // namespace

std::vector<Indexes> chains_to_finish_first(const Plan& plan, std::size_t slots) {
  auto chains = holding_chains(plan);
  std::size_t count = 0;
  for (std::size_t steps = 0; count + slots < chains.size(); ++count) {
    steps += chains[count].size();
    if (steps > kMostStepsInLanes) {
      break;
    }
  }
  chains.resize(count);
  return chains;
}

bool would_delay_run(const Graph& graph, const Plan& plan, const Durations& durations,
                     const std::vector<Indexes>& chains, std::size_t slots) {
  const auto expected = expected_durations(plan, durations);
  auto urgency = urgencies(graph, plan, durations);
  const auto share = static_cast<Micros>(slots);
  const Micros best = std::max(std::accumulate(expected.begin(), expected.end(), Micros{0}) / share,
                               std::ranges::max(urgency));
  Micros end = 0;
  Micros work = 0;
  for (const Indexes& chain : chains) {
    const Micros start = work / share;
    for (const std::size_t at : chain) {
      end = std::max(end, start + std::exchange(urgency[at], 0));
      work += expected[at];
    }
  }
  constexpr Micros kNoticeablePart = 8;
  return std::max(end, work / share + std::ranges::max(urgency)) > best + best / kNoticeablePart;
}

void order_chains_into_lanes(Plan& plan, std::size_t lanes) {
  const auto chains = holding_chains(plan);
  std::size_t steps = 0;
  for (std::size_t chain = lanes;
       chain < chains.size() && (steps += chains[chain].size()) <= kMostStepsInLanes; ++chain) {
    const Indexes before = last_steps(plan, chains[chain - lanes]);
    for (const std::size_t at : chains[chain]) {
      if (Step& step = plan.steps[at]; step.after.empty() && step.needed_suites.empty()) {
        step.after = step.added_after = before;
      }
    }
  }
}

}  // namespace interlock
