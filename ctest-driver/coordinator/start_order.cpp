#include "coordinator/start_order.hpp"

#include <algorithm>
#include <set>

#include "base/file.hpp"
#include "plan/lanes.hpp"
#include "plan/stagger.hpp"

namespace interlock {
namespace {

bool has_rival(const Board& board, const std::string& run_id) {
  const Needs& own = board.runs.at(run_id).needs;
  return std::ranges::any_of(board.runs, [&](const auto& other) {
    return other.first != run_id && std::ranges::any_of(other.second.needs, [&](const auto& need) {
             return !need.second.front().shared && own.contains(need.first);
           });
  });
}

// CTest sorts by depth before COST, so it starts the head of every chain first. Only the tests that end its
// cost file, as having failed, come earlier, and those in their own order. Unlike DEPENDS, that leaves no
// slot idle. CTest rewrites the list after the run, and takes nothing but the order from it.
void list_as_first(const PlannedRun& run, const std::vector<Indexes>& chains, bool beside_failures) try {
  const fs::path file = run.tree.start / "Testing/Temporary/CTestCostData.txt";
  std::string text = fs::exists(file) ? read_file(file) : "---\n";
  const Strings lines = split(text, "\r\n");
  const auto marker = std::ranges::find(lines, "---");
  if (marker == lines.end() || (marker + 1 != lines.end() && !beside_failures)) {
    return;
  }
  const std::set<std::string> listed(marker + 1, lines.end());
  for (const Indexes& chain : chains) {
    for (const std::size_t at : chain) {
      if (const std::string& name = run.plan.steps[at].job->name; !listed.contains(name)) {
        text.append(name) += '\n';
      }
    }
  }
  write_file(file, text);
} catch (const std::exception&) {
  // The tests then start in CTest's usual order.
}

// Each COST makes CTest scan all tests.
Indexes order_behind_rivals(const PlannedRun& run, const Durations& durations, const Board& board,
                            const std::string& run_id) {
  constexpr std::size_t kMostSteps = 2000;
  if (run.plan.steps.size() > kMostSteps) {
    return {};
  }
  const RunEntry& own = board.runs.at(run_id);
  const auto runs_ahead = std::ranges::count_if(board.runs, [&](const auto& other) {
    return other.second.project == own.project && other.second.place < own.place && !other.second.dead &&
           !board.is_beneath(run_id, other.first);
  });
  return staggered_order(run.tree.graph, run.plan, durations,
                         {static_cast<std::size_t>(runs_ahead), run.slots(), !run.request});
}

}  // namespace

void order_chains(PlannedRun& run, const Durations& durations, const Board& board,
                  const std::string& run_id) {
  if (!run.parallel() || run.request || run.slots() == 0) {
    return;
  }
  const auto slots = static_cast<std::size_t>(run.slots());
  const auto chains = chains_to_finish_first(run.plan, slots);
  if (chains.empty()) {
    return;
  }
  // Rivals may come later, so a run that is alone makes way too, unless that costs it time or overrides a
  // wish.
  const bool is_alone = !has_rival(board, run_id);
  const auto has_cost = [](const Step& step) { return step.job->native.cost != 0; };
  if (is_alone && (std::ranges::any_of(run.plan.steps, has_cost) ||
                   would_delay_run(run.tree.graph, run.plan, durations, chains, slots))) {
    return;
  }
  if (!run.options.random_order) {
    list_as_first(run, chains, !is_alone);
  }
  if (!is_alone) {
    // This also binds chains whose tests are not declared together. One lane more than slots keeps the slots
    // busy when chains differ in length.
    order_chains_into_lanes(run.plan, slots + 1);
  }
}

std::vector<double> start_costs(const PlannedRun& run, const Durations& durations, const Board& board,
                                const std::string& run_id) {
  constexpr Micros kWorthOrdering = 20 * kMillisecond;
  std::vector<double> costs(run.plan.steps.size());
  if (!run.parallel() || costs.empty()) {
    return costs;
  }
  auto urgency = urgencies(run.tree.graph, run.plan, durations);
  const Micros unremarkable = durations.empty() ? usual_duration(durations) : kWorthOrdering;
  if (durations.empty() || std::ranges::max(urgency) > unremarkable) {
    const Indexes order = order_behind_rivals(run, durations, board, run_id);
    for (std::size_t place = 0; place < order.size(); ++place) {
      urgency[order[place]] = unremarkable + static_cast<Micros>(order.size() - place) * kMillisecond;
    }
  }
  const auto most = static_cast<double>(std::max<Micros>(1, std::ranges::max(urgency)));
  double scale = 1.0 / kSecond;
  for (const Step& step : run.plan.steps) {
    if (const double own = step.job->native.cost; own > 0) {
      scale = std::min(scale, own / 2 / most);
    }
  }
  for (std::size_t at = 0; at < costs.size(); ++at) {
    const Step& step = run.plan.steps[at];
    if (urgency[at] > unremarkable && !step.job->has_namesake && run.test_of(step).last("COST") == nullptr) {
      costs[at] = static_cast<double>(urgency[at]) * scale;
    }
  }
  return costs;
}

std::vector<Micros> slot_priorities(const PlannedRun& run, const Durations& durations) {
  const auto& steps = run.plan.steps;
  if (!run.request || !run.parallel()) {
    return std::vector<Micros>(steps.size());
  }
  // Other runs are kept out until a chain ends, so one that has begun comes before all else.
  constexpr Micros kFirst = kNever / 2;
  auto priorities = urgencies(run.tree.graph, run.plan, durations);
  const auto edges = earlier_nodes(run.plan);
  std::vector<bool> keeps_claims;
  std::ranges::transform(steps, std::back_inserter(keeps_claims), &Step::keeps_claims);
  const auto holds_for_it = [&](std::size_t earlier) -> bool { return keeps_claims[earlier]; };
  for (const NeededSuite& suite : run.plan.suites) {
    keeps_claims.push_back(std::ranges::any_of(suite.members, holds_for_it));
  }
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (run.test_of(steps[at]).last("COST") != nullptr) {
      const double own = steps[at].job->native.cost;
      priorities[at] = own > 0 ? kFirst / 2 + from_seconds(own) : -from_seconds(-own);
    }
    if (std::ranges::any_of(edges[at], holds_for_it)) {
      priorities[at] += kFirst;
    }
  }
  return priorities;
}

}  // namespace interlock
