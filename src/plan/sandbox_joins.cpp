#include "plan/sandbox_joins.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>

#include "plan/learned_names.hpp"

namespace interlock {
namespace {

// Tests that are in order over anything else find it from any sandbox.
bool may_be_in_a_sandbox(std::string_view resource) {
  if (learned::is_in_file_system(resource)) {
    const auto path = learned::subject_of(resource);
    return lies_in(path, learned::kTemp) || lies_in(path, "/var/tmp") || lies_in(path, "/dev/shm");
  }
  return !learned::is_device(resource);
}

void add_learned_joins(const Graph& graph, const Plan& plan, const Indexes& order,
                       std::vector<Indexes>& joins) {
  Indexes place_of_job(graph.jobs.size(), SIZE_MAX);
  for (std::size_t place = 0; place < order.size(); ++place) {
    const Step& step = plan.steps[order[place]];
    place_of_job[step.index_in_graph] = step.will_run() ? place : SIZE_MAX;
  }
  for (const LearnedResource& resource : graph.learned->resources) {
    if (resource.rule == SharedResource::Rule::TakeTurns || !may_be_in_a_sandbox(resource.name)) {
      continue;
    }
    Indexes places;
    for (const LearnedUser& user : resource.users) {
      places.push_back(place_of_job[user.job]);
    }
    std::erase(places, SIZE_MAX);
    make_unique(places);
    for (std::size_t at = 1; at < places.size(); ++at) {
      joins[order[places[at]]].push_back(order[places[at - 1]]);
    }
  }
}

// What follows such a step relies on what came before it. A suite that is left with nothing joins nobody.
void pass_over_steps_that_never_run(const Plan& plan, const Indexes& order, std::vector<Indexes>& joins) {
  const auto pass_over = [&](std::size_t node) {
    for (const std::size_t earlier : std::exchange(joins[node], {})) {
      const bool stays =
          earlier < plan.steps.size() ? plan.steps[earlier].will_run() : !joins[earlier].empty();
      std::ranges::copy(stays ? Indexes{earlier} : joins[earlier], std::back_inserter(joins[node]));
    }
    make_unique(joins[node]);
  };
  std::vector<bool> is_reached(plan.suites.size());
  for (const std::size_t at : order) {
    for (const std::size_t suite : plan.steps[at].needed_suites) {
      if (!is_reached[suite]) {
        is_reached[suite] = true;
        pass_over(plan.node_of_suite(suite));
      }
    }
    pass_over(at);
  }
  for (const std::size_t at : order) {
    if (!plan.steps[at].will_run()) {
      joins[at].clear();
    }
  }
}

}  // namespace

std::vector<Indexes> joins_in(const Graph& graph, const Plan& plan) {
  std::vector<Indexes> joins(plan.steps.size());
  std::ranges::transform(plan.suites, std::back_inserter(joins), &NeededSuite::members);
  std::map<std::string_view, Indexes> users_of_bare_fixture;
  for (std::size_t at = 0; at < plan.steps.size(); ++at) {
    for (const std::size_t dependent : plan.steps[at].dependents) {
      joins[dependent].push_back(at);
    }
    for (const std::size_t suite : plan.steps[at].needed_suites) {
      joins[at].push_back(plan.node_of_suite(suite));
    }
    for (const std::string& name : plan.steps[at].job->native.fixtures_required) {
      if (const auto fixture = graph.fixtures.find(name);
          fixture != graph.fixtures.end() && fixture->second.setups.empty()) {
        users_of_bare_fixture[name].push_back(at);
      }
    }
  }
  // With no setup to follow, a cleanup is there for what the fixture's users leave.
  for (std::size_t at = 0; at < plan.steps.size(); ++at) {
    for (const std::string& name : plan.steps[at].job->native.fixtures_cleanup) {
      std::ranges::copy(users_of_bare_fixture[name], std::back_inserter(joins[at]));
    }
  }
  const Indexes order = serial_order(plan);
  if (graph.learned) {
    add_learned_joins(graph, plan, order, joins);
  }
  pass_over_steps_that_never_run(plan, order, joins);
  return joins;
}

std::vector<Indexes> joined_sets(const Plan& plan, const std::vector<Indexes>& joins, const Indexes& order) {
  boost::disjoint_sets_with_storage<> sets(joins.size());
  for (std::size_t at = 0; at < joins.size(); ++at) {
    for (const std::size_t earlier : joins[at]) {
      sets.union_set(at, earlier);
    }
  }
  std::vector<Indexes> joined;
  std::map<std::size_t, std::size_t> place_of_set;
  for (const std::size_t at : order) {
    if (plan.steps[at].will_run()) {
      const auto [place, is_new] = place_of_set.emplace(sets.find_set(at), joined.size());
      (is_new ? joined.emplace_back() : joined[place->second]).push_back(at);
    }
  }
  return joined;
}

}  // namespace interlock
