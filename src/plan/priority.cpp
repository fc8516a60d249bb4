#include "plan/priority.hpp"

#include <algorithm>

namespace interlock {

double fraction_of(const Graph& graph, const EffectiveClaim& claim) {
  if (claim.shared || !claim.is_contended()) {
    return 0;
  }
  const auto resource = graph.resources.find(claim.resource);
  if (resource == graph.resources.end() || resource->second.pool.items.empty()) {
    return 1;
  }
  const auto& items = resource->second.pool.items;
  double taken = 0;
  for (const auto slots : claim.slots) {
    taken += slots == kWholeItem ? 1 : static_cast<double>(slots) / static_cast<double>(items.front().slots);
  }
  return taken / static_cast<double>(items.size());
}

std::vector<Micros> expected_durations(const Plan& plan, const Durations& durations) {
  const Micros usual = usual_duration(durations);
  std::vector<Micros> expected;
  for (const Step& step : plan.steps) {
    const auto known = durations.find(step.job->id);
    expected.push_back(!step.will_run() ? 0 : (known == durations.end() ? usual : known->second));
  }
  return expected;
}

Micros usual_duration(const Durations& durations) {
  Micros total = 0;
  for (const auto& known : durations) {
    total += known.second;
  }
  return durations.empty() ? kSecond : total / static_cast<Micros>(durations.size());
}

std::vector<Micros> urgencies(const Graph& graph, const Plan& plan, const Durations& durations) {
  const auto expected = expected_durations(plan, durations);
  std::unordered_map<std::string_view, double> queue_at;
  for (std::size_t at = 0; at < plan.steps.size(); ++at) {
    for (const auto& claim : plan.steps[at].claims) {
      if (const double fraction = fraction_of(graph, claim); fraction > 0) {
        queue_at[claim.resource] += fraction * static_cast<double>(expected[at]);
      }
    }
  }
  auto order = order_steps(plan, all_indexes(plan.steps.size())).order;
  std::vector<Micros> urgency(plan.steps.size());
  std::vector<Micros> behind(plan.steps.size());
  std::vector<Micros> behind_suite(plan.suites.size());
  std::ranges::reverse(order);
  for (const std::size_t at : order) {
    for (const std::size_t suite : plan.steps[at].member_of) {
      behind[at] = std::max(behind[at], behind_suite[suite]);
    }
    Micros queue = 0;
    for (const auto& claim : plan.steps[at].claims) {
      if (fraction_of(graph, claim) > 0) {
        queue = std::max(queue, static_cast<Micros>(queue_at[claim.resource]));
      }
    }
    urgency[at] = expected[at] + std::max(behind[at], queue);
    for (const std::size_t earlier : plan.steps[at].after) {
      behind[earlier] = std::max(behind[earlier], urgency[at]);
    }
    for (const std::size_t suite : plan.steps[at].needed_suites) {
      behind_suite[suite] = std::max(behind_suite[suite], urgency[at]);
    }
  }
  return urgency;
}

}  // namespace interlock
