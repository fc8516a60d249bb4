#include "plan/effective_claims.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "plan/claim_syntax.hpp"

namespace interlock {
namespace {

class ClaimMaker {
 public:
  ClaimMaker(const Graph& graph, const RunFacts& facts, Step& step, std::set<std::string>& notes)
      : resources_(graph.resources), facts_(facts), step_(step), job_(*step.job), notes_(notes) {}

  void add_all() {
    for (const Claim& claim : job_.policy().claims) {
      const bool by_kind =
          job_.policy().kind && (claim.resource == "host:browser" || claim.resource == "host:gpu");
      add_checked(claim, by_kind ? ClaimOrigin::Kind : ClaimOrigin::Declared);
    }
    add_locks();
    add_groups();
    if (step_.claims.size() > kMaxClaims) {
      refuse(job_.place, job_.subject(), fmt::format("it has more than the limit of {} claims", kMaxClaims));
    }
    step_.runs_alone = why_alone();
    add_project_leases();
    for (auto& claim : step_.claims) {
      claim.kept = step_.holds;
    }
    add_machine_slots();
    add({std::string(kGate), step_.runs_alone == RunsAlone::No}, ClaimOrigin::Gate);
  }

 private:
  void add(const Claim& claim, ClaimOrigin origin) {
    const auto same = std::ranges::find(step_.claims, claim.resource, &Claim::resource);
    if (same == step_.claims.end()) {
      step_.claims.push_back({claim, origin});
      return;
    }
    widen(*same, claim);
    if (const auto resource = resources_.find(claim.resource);
        resource != resources_.end() && !is_counted(*same)) {
      same->slots.resize(std::clamp<std::size_t>(resource->second.pool.items.size(), 1, same->slots.size()));
    }
  }

  void add_checked(const Claim& claim, ClaimOrigin origin) {
    if (const auto problem = why_too_large(claim, resources_); !problem.empty() && step_.will_run()) {
      if (!facts_.listing_only) {
        refuse(job_.place, job_.subject(), problem);
      }
      return;
    }
    add(claim, origin);
  }

  std::string project_resource(std::string_view rest) const {
    return valid_utf8(fmt::format("|project:{}{}", job_.project, rest));
  }

  void add_locks() {
    for (const auto& lock : job_.native.locks) {
      if (const auto resource = as_resource_name(lock)) {
        add_checked({*resource}, ClaimOrigin::ResourceLock);
      } else {
        add({project_resource(":lock:" + lock)}, ClaimOrigin::ResourceLock);
      }
    }
  }

  void add_groups() {
    std::map<std::string, std::vector<std::int64_t>> demands;
    for (const auto& demand : job_.native.groups) {
      if (demand.slots > 0) {
        demands["host:" + demand.type].push_back(demand.slots);
      }
    }
    for (const auto& [name, slots] : demands) {
      const Claim claim{name, false, slots};
      const auto resource = resources_.find(name);
      const bool sized = resource != resources_.end() && resource->second.sized_by != "this machine";
      if (facts_.spec_comes_later) {
        add(claim, ClaimOrigin::ResourceGroups);
      } else if (facts_.runner_checks_groups && (!sized || !why_too_large(claim, resources_).empty())) {
        notes_.insert(fmt::format("Some RESOURCE_GROUPS do not fit {}; their tests do not run.", name));
      } else if (sized) {
        add_checked(claim, ClaimOrigin::ResourceGroups);
      } else {
        notes_.insert(
            fmt::format("RESOURCE_GROUPS on {} are ignored, as in CTest: no spec file or "
                        "interlock_add_resource() sizes it.",
                        name));
      }
    }
  }

  RunsAlone why_alone() const {
    if (!job_.policy().outputs.empty()) {
      return RunsAlone::Outputs;
    }
    if (job_.native.run_serial) {
      return RunsAlone::RunSerial;
    }
    return job_.is_declared() && !is_parallel_safe() ? RunsAlone::Declared : RunsAlone::No;
  }

  bool is_parallel_safe() const { return step_.is_service() || job_.policy().parallel_safe.value_or(false); }

  // A test that runs alone needs these only to protect what it sets up, since gates are not held.
  void add_project_leases() {
    if (job_.kind != JobKind::Test || is_parallel_safe() ||
        (step_.runs_alone != RunsAlone::No && !step_.holds)) {
      return;
    }
    if (facts_.parallel) {
      add({.resource = project_resource(":test:" + job_.name), .between_runs = true}, ClaimOrigin::SameTest);
    }
    add({.resource = project_resource(""), .shared = facts_.parallel, .between_runs = true},
        ClaimOrigin::SameProject);
  }

  void add_machine_slots() {
    if (facts_.machine_jobs) {
      const auto size = resources_.at(std::string(kProcessors)).pool.items.front().slots;
      add({std::string(kProcessors), false, {std::min(job_.native.processors, size)}},
          ClaimOrigin::MachineJobs);
    }
  }

  const Resources& resources_;
  const RunFacts& facts_;
  Step& step_;
  const Job& job_;
  std::set<std::string>& notes_;
};

}  // namespace

void add_effective_claims(const Graph& graph, const RunFacts& facts, Plan& plan) {
  std::set<std::string> notes;
  for (Step& step : plan.steps) {
    if (!step.is_orchestrator()) {
      ClaimMaker(graph, facts, step, notes).add_all();
    }
  }
  for (const auto& [name, resource] : graph.resources) {
    if (resource.pool.items.empty()) {
      notes.insert(fmt::format("{} has no items according to {}.", name, resource.sized_by));
    }
  }
  plan.notes.insert(plan.notes.end(), notes.begin(), notes.end());
}

std::string origin_name(ClaimOrigin origin) {
  return std::array{"declared",  "kind",         "resource-lock", "resource-groups",
                    "same-test", "same-project", "machine-jobs",  "gate"}
      .at(static_cast<std::size_t>(origin));
}

}  // namespace interlock
