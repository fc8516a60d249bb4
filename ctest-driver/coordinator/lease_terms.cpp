#include "coordinator/lease_terms.hpp"

#include <algorithm>

#include "plan/holds.hpp"
#include "platform/lock_files.hpp"

namespace interlock {
namespace {

std::vector<Claim> distinct_needs(const std::vector<std::pair<Claim, std::size_t>>& counted_needs) {
  std::vector<Claim> claims;
  for (const auto& [claim, jobs] : counted_needs) {
    if (jobs > 0) {
      claims.push_back(claim);
    }
  }
  return claims;
}

}  // namespace

std::string board_name(const std::string& resource, const std::string& workspace_identity) {
  return resource.starts_with("workspace:") ? workspace_identity + "|" + resource : resource;
}

LeaseTerms::LeaseTerms(const PlannedRun& run, std::string run_id)
    : run_(run),
      run_id_(std::move(run_id)),
      // A build tree may have been copied to a machine that lacks its sources.
      workspace_(folder_identity(fs::exists(run.tree.workspace) ? run.tree.workspace : run.tree.start)),
      resources_(run.tree.graph.resources) {
  if (std::ranges::none_of(run.plan.steps, &Step::keeps_claims)) {
    return;
  }
  for (const Step& step : run.plan.steps) {
    for (const auto& claim : step.claims) {
      const Claim need = need_on_board(step, claim);
      auto& known = needs_[need.resource];
      const auto same = std::ranges::find(known, need, &std::pair<Claim, std::size_t>::first);
      (same == known.end() ? known.emplace_back(need, 0) : *same).second += 1;
    }
  }
}

std::string LeaseTerms::name_on_board(const EffectiveClaim& claim) const {
  return claim.through_service ? run_id_ + "|" + resource_name(claim.resource)
                               : board_name(claim.resource, workspace_);
}

Claim LeaseTerms::need_on_board(const Step& step, const EffectiveClaim& claim) const {
  Claim need = need_of(run_.tree.graph, run_.plan, step, claim);
  need.resource = name_on_board(claim);
  return need;
}

Pools LeaseTerms::claimed_pools() const {
  Pools pools;
  for (const Step& step : run_.plan.steps) {
    for (const auto& claim : step.claims) {
      if (const auto resource = resources_.find(claim.resource); resource != resources_.end()) {
        pools.try_emplace(board_name(claim.resource, workspace_), resource->second.pool);
      }
    }
  }
  return pools;
}

RunEntry LeaseTerms::entry(const std::string& process) const {
  RunEntry entry{run_.tree.workspace.string(), process, claimed_pools()};
  for (const auto& [resource, counted_needs] : needs_) {
    entry.needs[resource] = distinct_needs(counted_needs);
  }
  return entry;
}

Ticket LeaseTerms::ticket_for(const Step& step) const {
  Ticket ticket{.job = step.job->name,
                .firm = step.is_service(),
                .alone_by_default = step.runs_alone == RunsAlone::Declared};
  for (const auto& claim : step.claims) {
    ticket.claims.push_back(static_cast<const Claim&>(claim));
    ticket.claims.back().resource = name_on_board(claim);
  }
  return ticket;
}

Needs LeaseTerms::retire(const Step& step) {
  Needs changed;
  for (std::size_t at = 0; !needs_.empty() && at < step.claims.size(); ++at) {
    const Claim need = need_on_board(step, step.claims[at]);
    auto& known = needs_.at(need.resource);
    if (--std::ranges::find(known, need, &std::pair<Claim, std::size_t>::first)->second == 0) {
      changed[need.resource] = distinct_needs(known);
    }
  }
  return changed;
}

Pools LeaseTerms::adopt_spec(const Pools& spec) {
  for (const auto& [name, pool] : spec) {
    resources_[name].pool = pool;
  }
  return claimed_pools();
}

}  // namespace interlock
