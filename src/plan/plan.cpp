#include "plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "plan/effective_claims.hpp"
#include "plan/holds.hpp"
#include "plan/learned_order.hpp"
#include "plan/learned_steps.hpp"
#include "plan/misspelt_claims.hpp"
#include "plan/sandbox_groups.hpp"
#include "plan/suite_leaders.hpp"

namespace interlock {
namespace {

constexpr auto kNoStep = static_cast<std::size_t>(-1);

class Linker {
 public:
  Linker(const Graph& graph, Plan& plan) : graph_(graph), plan_(plan), step_of_(graph.jobs.size(), kNoStep) {}

  void add_steps(const Indexes& selected) {
    for (const std::size_t job : selected) {
      first_named_.emplace(graph_.jobs[job].name, add_step(job));
    }
    plan_.suites.resize(graph_.groups.size());
    for (const std::size_t job : selected) {
      if (graph_.jobs[job].native.disabled) {
        continue;
      }
      for (const std::size_t prerequisite : graph_.jobs[job].prerequisites) {
        step_for_prerequisite(prerequisite);
      }
      for (const std::size_t suite : graph_.jobs[job].needed_suites) {
        if (plan_.suites[suite].members.empty()) {
          add_members(suite);
        }
      }
    }
  }

  void link(std::size_t at) {
    Step& step = plan_.steps[at];
    const NativeFacts& native = step.job->native;
    for (const auto& name : native.depends) {
      if (const auto other = first_named_.find(name); other != first_named_.end()) {
        add_dependent(other->second, at, true);
      }
    }
    if (native.disabled) {
      return;
    }
    step.needed_suites = step.job->needed_suites;
    for (const std::size_t suite : step.needed_suites) {
      plan_.suites[suite].dependents.push_back(at);
    }
    for (const std::size_t job : step.job->prerequisites) {
      step.prerequisites.push_back(step_of_[job]);
      add_dependent(step_of_[job], at, false);
    }
    for (const auto& name : native.fixtures_required) {
      for (const std::size_t setup : steps_of(name, &Fixture::setups)) {
        step.setups.push_back(setup);
        add_dependent(setup, at, true);
      }
      for (const std::size_t cleanup : steps_of(name, &Fixture::cleanups)) {
        plan_.steps[cleanup].after.push_back(at);
      }
    }
    for (const auto& name : native.fixtures_setup) {
      for (const std::size_t cleanup : steps_of(name, &Fixture::cleanups)) {
        add_dependent(at, cleanup, true);
      }
    }
  }

 private:
  std::size_t add_step(std::size_t job) {
    plan_.steps.push_back({&graph_.jobs[job], job});
    return step_of_[job] = plan_.steps.size() - 1;
  }

  std::size_t step_for_prerequisite(std::size_t job) {
    if (step_of_[job] == kNoStep) {
      plan_.steps[add_step(job)].excluded = true;
    }
    return step_of_[job];
  }

  void add_members(std::size_t suite) {
    for (const std::size_t job : graph_.groups[suite].members) {
      const std::size_t at = step_for_prerequisite(job);
      Step& member = plan_.steps[at];
      member.member_of.push_back(suite);
      member.holds = member.holds || member.job->policy().hold_for_dependents.value_or(false);
      plan_.suites[suite].members.push_back(at);
    }
    make_unique(plan_.suites[suite].members);
  }

  void add_dependent(std::size_t first, std::size_t then, bool native) {
    Step& step = plan_.steps[first];
    plan_.steps[then].after.push_back(first);
    step.dependents.push_back(then);
    step.holds = step.holds || native || step.job->policy().hold_for_dependents.value_or(false);
  }

  Indexes steps_of(const std::string& fixture, Indexes Fixture::*role) const {
    Indexes steps;
    if (const auto found = graph_.fixtures.find(fixture); found != graph_.fixtures.end()) {
      for (const std::size_t job : found->second.*role) {
        if (step_of_[job] != kNoStep && !plan_.steps[step_of_[job]].excluded) {
          steps.push_back(step_of_[job]);
        }
      }
    }
    return steps;
  }

  const Graph& graph_;
  Plan& plan_;
  Indexes step_of_;
  std::unordered_map<std::string_view, std::size_t> first_named_;
};

AwaitedSets awaited_suites(const Plan& plan) {
  return {plan.suites.size(),
          [&plan](std::size_t step) -> const Indexes& { return plan.steps[step].needed_suites; },
          [&plan](std::size_t suite) -> const Indexes& { return plan.suites[suite].members; }};
}

void refuse_cycles(const Graph& graph, const Plan& plan) {
  Mistakes mistakes;
  const auto earlier = [&](std::size_t step) -> auto& {
    return plan.steps[step].after;
  };
  for (Indexes& cycle : find_cycles(plan.steps.size(), earlier, awaited_suites(plan), Mistakes::kMostShown)) {
    std::ranges::transform(cycle, cycle.begin(),
                           [&](std::size_t step) { return plan.steps[step].index_in_graph; });
    add_cycle(mistakes, graph, cycle);
  }
  mistakes.refuse_if_any();
}

Leftovers leftovers_of(const Step& step) {
  if (step.job->policy().keep_processes.value_or(false)) {
    return Leftovers::Leave;
  }
  if (!step.job->is_declared() && step.job->policy().claims.empty()) {
    return Leftovers::EndWithRun;
  }
  return step.holds ? Leftovers::EndWithHold : Leftovers::EndNow;
}

// In a serial run, every later test is ordered behind. Of a learned test, the claims say whether it leaves
// any.
void protect_leftovers(const Graph& graph, Plan& plan, bool parallel) {
  for (Step& step : plan.steps) {
    if ((!parallel && !graph.is_learned(step.index_in_graph)) || !step.member_of.empty()) {
      step.hold_for_leftovers = HoldKind::ForLeftovers;
    }
    for (const std::size_t earlier : step.after) {
      plan.steps[earlier].hold_for_leftovers = HoldKind::ForLeftovers;
    }
  }
}

// A serial run takes the costliest first, so costs can say all that the added edges would. Tests of one name
// cannot have different costs.
void order_by_cost_if_edges_are_slow(const RunFacts& facts, Plan& plan) {
  const auto has_added_edges = [](const Step& step) { return !step.added_after.empty(); };
  const auto has_namesake = [](const Step& step) { return step.job->has_namesake; };
  if (facts.runner_level != RunnerLevel::Serial || facts.parallel || facts.random_order ||
      facts.listing_only || std::ranges::none_of(plan.steps, has_added_edges) ||
      std::ranges::any_of(plan.steps, has_namesake) || !has_many_paths(plan)) {
    return;
  }
  std::size_t cost = plan.steps.size();
  for (const std::size_t at : serial_order(plan)) {
    plan.steps[at].imposed_cost = cost--;
  }
}

}  // namespace

bool Step::keeps_claims() const {
  return holds && std::ranges::any_of(claims, &Claim::kept);
}

std::vector<EffectiveClaim> Step::listed_claims() const {
  auto listed = claims;
  for (const auto& [claim, lender] : borrowed) {
    if (!lender) {
      listed.push_back({claim, ClaimOrigin::FixtureSetup});
    }
  }
  return listed;
}

Ordering order_steps(const Plan& plan, const Indexes& roots) {
  const auto earlier = [&](std::size_t step) -> auto& {
    return plan.steps[step].after;
  };
  return order_by_dependencies(plan.steps.size(), roots, earlier, awaited_suites(plan));
}

Ordering serial_ordering(const Plan& plan) {
  Indexes by_cost = all_indexes(plan.steps.size());
  std::ranges::stable_sort(by_cost, std::greater(),
                           [&](std::size_t at) { return plan.steps[at].job->native.cost; });
  return order_steps(plan, by_cost);
}

Indexes serial_order(const Plan& plan) {
  return serial_ordering(plan).order;
}

std::vector<Indexes> earlier_nodes(const Plan& plan) {
  std::vector<Indexes> earlier;
  earlier.reserve(plan.nodes());
  for (const Step& step : plan.steps) {
    earlier.push_back(step.after);
    for (const std::size_t suite : step.needed_suites) {
      earlier.back().push_back(plan.node_of_suite(suite));
    }
  }
  std::ranges::transform(plan.suites, std::back_inserter(earlier), &NeededSuite::members);
  return earlier;
}

Indexes downstream_of(const Plan& plan, std::size_t step) {
  std::unordered_set<std::size_t> seen;
  Indexes found{step};
  const auto add = [&](const Indexes& steps) {
    std::ranges::copy_if(steps, std::back_inserter(found),
                         [&](std::size_t at) { return seen.insert(at).second; });
  };
  for (std::size_t at = 0; at < found.size(); ++at) {  // NOLINT(modernize-loop-convert): it grows
    const Step& reached = plan.steps[found[at]];
    add(reached.dependents);
    for (const std::size_t suite : reached.member_of) {
      if (seen.insert(plan.node_of_suite(suite)).second) {
        add(plan.suites[suite].dependents);
      }
    }
  }
  found.erase(found.begin());
  return found;
}

std::vector<bool> ordered_before(const Plan& plan, const std::function<bool(const Step&)>& is_later) {
  std::vector<bool> before(plan.nodes());
  Indexes frontier = all_indexes(plan.steps.size());
  std::erase_if(frontier, [&](std::size_t step) { return !is_later(plan.steps[step]); });
  const auto edges = frontier.empty() ? std::vector<Indexes>() : earlier_nodes(plan);
  while (!frontier.empty()) {
    const std::size_t node = frontier.back();
    frontier.pop_back();
    for (const std::size_t earlier : edges[node]) {
      if (!before[earlier]) {
        before[earlier] = true;
        frontier.push_back(earlier);
      }
    }
  }
  before.resize(plan.steps.size());
  return before;
}

Plan make_plan(const Graph& graph, const Indexes& selected, const RunFacts& facts) {
  if (selected.size() > kMaxJobs) {
    throw UsageError(
        fmt::format("the run has {} jobs, more than the limit of {}", selected.size(), kMaxJobs));
  }
  Plan plan;
  Linker linker(graph, plan);
  linker.add_steps(selected);
  for (std::size_t at = 0; at < selected.size(); ++at) {
    linker.link(at);
  }
  for (Step& step : plan.steps) {
    for (Indexes* edges : {&step.prerequisites, &step.setups, &step.after, &step.dependents}) {
      make_unique(*edges);
    }
    step.holds = step.holds || step.is_service();
    step.leftovers = leftovers_of(step);
    step.alone_in_project =
        graph.is_unlearned(step.index_in_graph) && step.will_run() && step.job->takes_project_leases();
  }
  protect_leftovers(graph, plan, facts.parallel && !(graph.learned && facts.may_be_serial));
  refuse_cycles(graph, plan);
  Mistakes mistakes;
  add_sandbox_groups(graph, facts, plan, mistakes);
  // With a claims file the level changes no claim, and matters only to who shares a sandbox.
  plan.may_be_serial = facts.may_be_serial && (!graph.learned || plan.one_sandbox_for_a_group);
  add_effective_claims(graph, facts, plan, mistakes);
  arrange_around_holds(graph, facts, plan, mistakes);
  mistakes.refuse_if_any();
  std::ranges::move(misspelt_claim_warnings(graph.resources, plan), std::back_inserter(plan.warnings));
  // The serial order includes what that has arranged, and the learned claims need arranging in turn.
  if (graph.learned) {
    add_learned_claims(graph, facts, plan);
    arrange_around_holds(graph, facts, plan, mistakes);
    mistakes.refuse_if_any();
  }
  join_sandboxes(graph, facts, plan);
  if (facts.runner_level != RunnerLevel::Hidden && !facts.runs_natively) {
    follow_suite_leaders(graph, plan);
  }
  order_by_cost_if_edges_are_slow(facts, plan);
  return plan;
}

}  // namespace interlock
