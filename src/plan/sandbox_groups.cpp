#include "plan/sandbox_groups.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>

#include "plan/learned_names.hpp"
#include "plan/learned_order.hpp"

namespace interlock {
namespace {

constexpr std::string_view kSandboxScope = "sandbox:";

// Tests that are in order over anything else find it from any sandbox.
bool may_be_in_a_sandbox(std::string_view resource) {
  if (learned::is_in_file_system(resource)) {
    const auto path = learned::subject_of(resource);
    return lies_in(path, learned::kTemp) || lies_in(path, "/var/tmp") || lies_in(path, "/dev/shm");
  }
  return !learned::is_device(resource);
}

void add_learned_joins(const Graph& graph, const Plan& plan, std::vector<Indexes>& joins) {
  const Indexes order = serial_order(plan);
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

// For each step, the earlier ones whose processes and temp files it may rely on.
std::vector<Indexes> joins_in(const Graph& graph, const Plan& plan) {
  std::vector<Indexes> joins(plan.steps.size());
  std::map<std::string_view, Indexes> users_of_bare_fixture;
  for (std::size_t at = 0; at < plan.steps.size(); ++at) {
    for (const std::size_t dependent : plan.steps[at].dependents) {
      joins[dependent].push_back(at);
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
  if (graph.learned) {
    add_learned_joins(graph, plan, joins);
  }
  std::ranges::for_each(joins, make_unique);
  return joins;
}

std::string isolate_text(Isolation kinds) {
  return kinds.any() ? "ISOLATE " + join(kinds.names(), " ") : "no isolation";
}

class Grouper {
 public:
  Grouper(const Graph& graph, const RunFacts& facts, Plan& plan)
      : graph_(graph), facts_(facts), plan_(plan) {}

  void group_all() {
    Isolation wanted;
    for (const Step& step : plan_.steps) {
      const Isolation kinds = step.will_run() ? kinds_of(step) : Isolation();
      is_asked_for_ = is_asked_for_ || kinds.any();
      wanted = {wanted.network || kinds.network || has_learned_network(step), wanted.temp || kinds.temp};
    }
    if (!wanted.any()) {
      return;
    }
    const std::string denial = facts_.why_no_sandbox ? facts_.why_no_sandbox(wanted) : "";
    if (!denial.empty()) {
      plan_.warnings.push_back(turn_taking_text(denial));
    }
    plan_.sandboxes_take_turns = is_asked_for_ && !denial.empty();
    plan_.one_sandbox_for_a_group = !facts_.parallel || facts_.may_be_serial;
    if (is_asked_for_) {
      add_asked_for_groups();
    }
    for (std::size_t at = 0; at < plan_.steps.size(); ++at) {
      if (denial.empty() && has_learned_network(plan_.steps[at])) {
        add_group({.kinds = {.network = true}, .steps = {at}, .is_learned = true});
      }
    }
  }

 private:
  std::optional<Isolation> asked_for(const Step& step) const {
    const auto& own = step.job->policy().isolate;
    return own ? own : (facts_.isolation.kinds ? facts_.isolation.kinds : step.job->trees_isolation);
  }
  Isolation kinds_of(const Step& step) const { return asked_for(step).value_or(Isolation()); }

  bool has_learned_network(const Step& step) const {
    const bool is_in_file =
        graph_.is_learned(step.index_in_graph) && graph_.learned->has_network[step.index_in_graph];
    return step.will_run() && !asked_for(step) &&
           (is_in_file || facts_.on_network_trial.contains(step.job->id));
  }

  std::vector<Indexes> joined_steps() const {
    const auto joins = joins_in(graph_, plan_);
    boost::disjoint_sets_with_storage<> sets(joins.size());
    for (std::size_t at = 0; at < joins.size(); ++at) {
      for (const std::size_t earlier : joins[at]) {
        sets.union_set(at, earlier);
      }
    }
    std::vector<Indexes> joined;
    std::map<std::size_t, std::size_t> place_of_set;
    for (std::size_t at = 0; at < joins.size(); ++at) {
      if (plan_.steps[at].will_run()) {
        const auto [place, is_new] = place_of_set.emplace(sets.find_set(at), joined.size());
        (is_new ? joined.emplace_back() : joined[place->second]).push_back(at);
      }
    }
    return joined;
  }

  Isolation common_kinds(const Indexes& steps) const {
    const Step& first = plan_.steps[steps.front()];
    for (const std::size_t at : steps) {
      if (const Step& step = plan_.steps[at]; kinds_of(step) != kinds_of(first)) {
        refuse(
            step.job->place, step.job->subject(),
            fmt::format("it has {}, and the {} has {}. They must share a sandbox, since fixtures, DEPENDS, "
                        "prerequisites or a learned order join them. Give them the same ISOLATE",
                        isolate_text(kinds_of(step)), first.job->subject(), isolate_text(kinds_of(first))));
      }
    }
    return kinds_of(first);
  }

  void add_asked_for_groups() {
    std::vector<SandboxGroup> groups;
    for (const Indexes& steps : joined_steps()) {
      if (const Isolation kinds = common_kinds(steps); kinds.any()) {
        const auto same = plan_.one_sandbox_for_a_group
                              ? std::ranges::find(groups, kinds, &SandboxGroup::kinds)
                              : groups.end();
        SandboxGroup& group =
            same == groups.end() ? groups.emplace_back(SandboxGroup{.kinds = kinds}) : *same;
        group.steps.insert(group.steps.end(), steps.begin(), steps.end());
      }
    }
    for (SandboxGroup& group : groups) {
      make_unique(group.steps);
      group.is_denied = plan_.sandboxes_take_turns;
      group.keep.insert(facts_.isolation.keep.begin(), facts_.isolation.keep.end());
      for (const std::size_t at : group.steps) {
        const Strings& keep = plan_.steps[at].job->policy().isolate_keep;
        group.keep.insert(keep.begin(), keep.end());
      }
      add_group(std::move(group));
    }
  }

  void add_group(SandboxGroup group) {
    group.number = ++groups_;
    const auto shared = std::make_shared<const SandboxGroup>(std::move(group));
    for (const std::size_t at : shared->steps) {
      plan_.steps[at].sandbox_group = shared;
    }
  }

  const Graph& graph_;
  const RunFacts& facts_;
  Plan& plan_;
  bool is_asked_for_ = false;
  std::size_t groups_ = 0;
};

// A run's own holds keep none of its jobs off, so only an order can let one group finish before the next
// begins.
void order_turns(const RunFacts& facts, Plan& plan) {
  Indexes preferred = serial_order(plan);
  if (!facts.may_be_serial) {
    std::ranges::stable_sort(preferred, {}, [&](std::size_t at) {
      const auto& group = plan.steps[at].sandbox_group;
      return group && group->steps.size() > 1 ? group->number : 0;
    });
  }
  const auto earlier = [&](std::size_t at) -> auto& {
    return plan.steps[at].after;
  };
  StepUses uses;
  for (const std::size_t at : order_by_dependencies(plan.steps.size(), preferred, earlier).order) {
    if (const Step& step = plan.steps[at]; step.takes_sandbox_turn() && !step.job->has_namesake) {
      uses.push_back({at, step.is_joined});
    }
  }
  const auto edges = edges_for({uses}, plan, facts.runner_level).value_or(std::vector<Indexes>());
  for (std::size_t at = 0; at < edges.size(); ++at) {
    Step& step = plan.steps[at];
    std::ranges::set_difference(std::set(edges[at].begin(), edges[at].end()), step.after,
                                std::back_inserter(step.added_after));
    step.after.insert(step.after.end(), edges[at].begin(), edges[at].end());
    make_unique(step.after);
    make_unique(step.added_after);
  }
}

// In a sandbox, leftovers would have been in nobody's way.
void end_leftovers_with_their_turn(Step& step) {
  if (step.takes_sandbox_turn() && step.leftovers == Leftovers::EndWithRun) {
    if (step.holds) {
      step.leftovers = Leftovers::EndWithHold;
    } else if (step.hold_for_leftovers == HoldKind::Revocable) {
      step.leftovers = Leftovers::EndNow;
    }
  }
}

}  // namespace

void add_sandbox_groups(const Graph& graph, const RunFacts& facts, Plan& plan) {
  if (!facts.ignores_isolation) {
    Grouper(graph, facts, plan).group_all();
  }
}

void join_sandboxes(const Graph& graph, const RunFacts& facts, Plan& plan) {
  const auto is_asked_for = [](const Step& step) {
    return step.sandbox_group && !step.sandbox_group->is_learned;
  };
  if (!facts.parallel || std::ranges::none_of(plan.steps, is_asked_for)) {
    return;
  }
  auto joins = joins_in(graph, plan);
  for (std::size_t at = 0; at < joins.size(); ++at) {
    // One that does not run passes on what came before it.
    if (Step& step = plan.steps[at]; is_asked_for(step) || !step.will_run()) {
      step.joins = std::move(joins[at]);
      std::erase_if(step.joins, [&](std::size_t earlier) {
        return plan.steps[earlier].will_run() && !is_asked_for(plan.steps[earlier]);
      });
    }
    for (const std::size_t earlier : plan.steps[at].joins) {
      plan.steps[earlier].is_joined = true;
    }
  }
  if (plan.sandboxes_take_turns) {
    order_turns(facts, plan);
    if (!facts.may_be_serial) {
      std::ranges::for_each(plan.steps, end_leftovers_with_their_turn);
    }
  }
}

std::string turn_taking_text(const std::string& why_no_sandbox) {
  return "Jobs cannot be isolated here, so they take turns: " + why_no_sandbox;
}

std::string claimed_name(const Resources& resources, const SandboxGroup* group, const std::string& resource) {
  constexpr std::string_view kPortPrefix = "host:port:";
  const bool is_private =
      group != nullptr && group->kinds.network && !group->is_denied && resource.starts_with(kPortPrefix) &&
      parse_number<unsigned>(resource.substr(kPortPrefix.size())) && !resources.contains(resource);
  return is_private ? fmt::format("{}{}|{}", kSandboxScope, group->number, resource) : resource;
}

bool is_in_sandbox(std::string_view resource) {
  return resource.starts_with(kSandboxScope);
}

}  // namespace interlock
