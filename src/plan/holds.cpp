#include "plan/holds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <span>

#include "lease/packing.hpp"
#include "plan/claim_syntax.hpp"

namespace interlock {
namespace {

using Slots = std::vector<std::int64_t>;

const Pool* sized_pool(const Graph& graph, const std::string& name) {
  const auto resource = graph.resources.find(name);
  return resource == graph.resources.end() ? nullptr : &resource->second.pool;
}

// Services may sit on any items, so with several items each of their demands counts as a whole one.
Slots beside_services(Slots slots, const Slots& load, const Pool& pool) {
  for (const auto demand : load) {
    slots.push_back(pool.items.size() > 1 ? kWholeItem : demand);
  }
  return slots;
}

bool fits_beside_services(const Slots& slots, const Slots& load, const Pool& pool) {
  if (fits_idle_pool(beside_services(slots, load, pool), pool)) {
    return true;
  }
  if (std::ranges::count(load, kWholeItem) > 0 || std::ranges::count(slots, kWholeItem) > 0) {
    return false;
  }
  Pool shrunk = pool;
  for (Item& item : shrunk.items) {
    item.slots -= std::accumulate(load.begin(), load.end(), std::int64_t{0});
  }
  return fits_idle_pool(slots, shrunk);
}

class Arranger {
 public:
  Arranger(const Graph& graph, Plan& plan, Mistakes& mistakes)
      : graph_(graph), plan_(plan), mistakes_(mistakes) {
    for (std::size_t at = 0; at < plan.steps.size(); ++at) {
      const Step& step = plan.steps[at];
      if (step.will_run() && step.is_service()) {
        services_.push_back(at);
      } else if (step.will_run() && step.is_orchestrator()) {
        orchestrators_.push_back(at);
      }
    }
  }

  void arrange() {
    // Sharing can widen a service's claim, which can crowd out a dependent that fitted before.
    do {
      sum_service_load();
    } while (std::ranges::count_if(services_,
                                   [&](std::size_t service) { return share_with_dependents(service); }) > 0);
    for (const std::size_t service : services_) {
      order_conflicts_with(service);
    }
    for (const std::size_t orchestrator : orchestrators_) {
      order_clear_of_holds(orchestrator);
    }
  }

 private:
  void sum_service_load() {
    plan_.service_load.clear();
    for (const std::size_t service : services_) {
      for (const auto& claim : plan_.steps[service].claims) {
        if (claim.kept && !claim.shared) {
          Slots& load = plan_.service_load[claim.resource];
          load.insert(load.end(), claim.slots.begin(), claim.slots.end());
        }
      }
    }
  }

  bool conflict(const EffectiveClaim& held, const Step& step, const EffectiveClaim& claim) const {
    if (!held.kept || held.between_runs || claim.through_service || claim.between_runs ||
        claim.resource != held.resource || (held.shared && claim.shared)) {
      return false;
    }
    const Pool* pool = sized_pool(graph_, claim.resource);
    if (pool == nullptr || held.shared || claim.shared) {
      return true;
    }
    Slots load = plan_.service_load.at(claim.resource);
    for (std::size_t at = 0; step.is_service() && claim.kept && at < claim.slots.size(); ++at) {
      load.erase(std::ranges::find(load, claim.slots[at]));
    }
    return !fits_beside_services(claim.slots, load, *pool);
  }

  // What the dependent leaves running must end before the service's lease, which is all that covers it.
  static void claim_through(std::size_t service, Step& dependent, EffectiveClaim& claim) {
    claim.through_service = true;
    claim.kept = false;
    dependent.borrowed.push_back(
        {{claim.resource, claim.shared, claim.slots, true, dependent.holds}, service});
    if (dependent.leftovers == Leftovers::EndWithRun) {
      dependent.leftovers = dependent.holds ? Leftovers::EndWithHold : Leftovers::EndNow;
      for (EffectiveClaim& other : dependent.claims) {
        other.kept = other.kept && dependent.holds;
      }
    }
  }

  // Counted claims that fit beside the service's stay the dependent's own.
  bool share_with_dependents(std::size_t service) {
    bool changed = false;
    for (const std::size_t at : reachable_from(plan_, service, &Step::dependents)) {
      Step& dependent = plan_.steps[at];
      for (auto& held : plan_.steps[service].claims) {
        const auto claim = std::ranges::find(dependent.claims, held.resource, &Claim::resource);
        if (dependent.is_service() || !held.kept || held.between_runs || claim == dependent.claims.end() ||
            claim->through_service || claim->between_runs ||
            (is_counted(held) && is_counted(*claim) && !conflict(held, dependent, *claim))) {
          continue;
        }
        widen(held, *claim);
        claim_through(service, dependent, *claim);
        sum_service_load();
        changed = true;
      }
    }
    return changed;
  }

  // The steps during which a service or a hold may be up.
  Indexes lifetime_of(std::size_t step) const {
    Indexes steps = reachable_from(plan_, step, &Step::dependents);
    steps.push_back(step);
    std::ranges::copy(plan_.steps[step].later_users, std::back_inserter(steps));
    return steps;
  }

  // Puts `then` after all of `first`, unless one of those already has to follow it.
  bool try_order(const Indexes& first, std::size_t then) {
    std::vector<bool> upstream(plan_.steps.size());
    Indexes frontier = first;
    while (!frontier.empty()) {
      const std::size_t step = frontier.back();
      frontier.pop_back();
      if (!upstream[step]) {
        upstream[step] = true;
        frontier.insert(frontier.end(), plan_.steps[step].after.begin(), plan_.steps[step].after.end());
      }
    }
    if (upstream[then]) {
      return false;
    }
    for (Indexes* edges : {&plan_.steps[then].after, &plan_.steps[then].added_after}) {
      edges->insert(edges->end(), first.begin(), first.end());
      make_unique(*edges);
    }
    return true;
  }

  bool order_apart(std::size_t holder, std::size_t other) {
    return try_order(plan_.steps[other].is_service() ? lifetime_of(other) : Indexes{other}, holder) ||
           try_order(lifetime_of(holder), other);
  }

  void order_conflicts_with(std::size_t service) {
    const Step& holder = plan_.steps[service];
    for (std::size_t at = 0; at < plan_.steps.size(); ++at) {
      const Step& other = plan_.steps[at];
      for (const auto& claim :
           at != service && other.will_run() ? std::span(other.claims) : std::span<const EffectiveClaim>()) {
        const auto conflicts = [&](const EffectiveClaim& held) { return conflict(held, other, claim); };
        if (std::ranges::any_of(holder.claims, conflicts) && !order_apart(service, at) &&
            refused_pairs_.insert(std::minmax(service, at)).second) {
          mistakes_.add(
              other.job->place, other.job->subject(),
              fmt::format(
                  "it conflicts with the {} on {}, and can run neither before that service starts nor "
                  "after it stops",
                  holder.job->subject(), resource_name(claim.resource)));
        }
      }
    }
  }

  void order_clear_of_holds(std::size_t orchestrator) {
    const Job& job = *plan_.steps[orchestrator].job;
    for (std::size_t at = 0; at < plan_.steps.size(); ++at) {
      const Step& holder = plan_.steps[at];
      if (holder.will_run() && holder.keeps_claims() && !order_apart(at, orchestrator)) {
        mistakes_.add(
            job.place, job.subject(),
            fmt::format(
                "an ORCHESTRATOR cannot run while its run holds leases across jobs, as the {} does for it",
                holder.job->subject()));
      }
    }
  }

  const Graph& graph_;
  Plan& plan_;
  Mistakes& mistakes_;
  Indexes services_;
  Indexes orchestrators_;
  std::set<std::pair<std::size_t, std::size_t>> refused_pairs_;  ///< Two services would each report the other
};

}  // namespace

void arrange_around_holds(const Graph& graph, Plan& plan, Mistakes& mistakes) {
  Arranger(graph, plan, mistakes).arrange();
}

Claim need_of(const Graph& graph, const Plan& plan, const Step& step, const EffectiveClaim& claim) {
  Claim need{claim.resource, claim.shared, claim.slots, claim.between_runs};
  need.group = claim.group;
  need.within_checkout = claim.within_checkout;
  const auto load = plan.service_load.find(claim.resource);
  const Pool* pool = sized_pool(graph, claim.resource);
  if (!claim.shared && load != plan.service_load.end() && pool != nullptr) {
    need.slots =
        beside_services(step.is_service() && claim.kept ? Slots() : claim.slots, load->second, *pool);
    if (!fits_idle_pool(need.slots, *pool)) {
      need.slots.assign(pool->items.size(), kWholeItem);
    }
  }
  return need;
}

}  // namespace interlock
