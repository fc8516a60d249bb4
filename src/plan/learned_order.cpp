#include "plan/learned_order.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>
#include <unordered_map>

// A serial CTest walks every path along DEPENDS, and readers between writers double their number each time.
// It needs no edges. But one whose level is hidden may be serial, and gets the best that it can afford.
namespace interlock {
namespace {

using Edges = std::vector<Indexes>;

constexpr double kCheapPaths = 1e6;
constexpr double kMostPaths = 6e7;  // About a second of CTest's time
constexpr std::size_t kMostPairs = 100000;

// Each exclusive use is a stage, and so are the shared uses between two. A use follows the stage before its
// own, so there are at most two edges for each.
Edges between_stages(const std::vector<StepUses>& orders, std::size_t steps) {
  Edges edges(steps);
  for (const StepUses& uses : orders) {
    std::size_t stage_start = 0;
    std::size_t last_stage_start = 0;
    for (std::size_t at = 1; at < uses.size(); ++at) {
      if (uses[at].exclusive || uses[at - 1].exclusive) {
        last_stage_start = std::exchange(stage_start, at);
      }
      for (std::size_t earlier = last_stage_start; earlier < stage_start; ++earlier) {
        edges[uses[at].step].push_back(uses[earlier].step);
      }
    }
  }
  return edges;
}

// These hold whichever steps a hidden filter leaves out.
std::optional<Edges> between_all_pairs(const std::vector<StepUses>& orders, std::size_t steps) {
  Edges edges(steps);
  std::size_t pairs = 0;
  for (const StepUses& uses : orders) {
    Indexes all;
    Indexes exclusive;
    for (const StepUse& use : uses) {
      const Indexes& earlier = use.exclusive ? all : exclusive;
      if ((pairs += earlier.size()) > kMostPairs) {
        return std::nullopt;
      }
      std::ranges::copy(earlier, std::back_inserter(edges[use.step]));
      all.push_back(use.step);
      if (use.exclusive) {
        exclusive.push_back(use.step);
      }
    }
  }
  return edges;
}

// The steps that the edges connect, one after another.
Edges as_chains(const Edges& edges, const Indexes& order) {
  boost::disjoint_sets_with_storage<> groups(edges.size());
  for (std::size_t step = 0; step < edges.size(); ++step) {
    for (const std::size_t earlier : edges[step]) {
      groups.union_set(step, earlier);
    }
  }
  Edges chains(edges.size());
  std::unordered_map<std::size_t, std::size_t> last_of_group;
  for (const std::size_t step : order) {
    if (const auto [last, is_first] = last_of_group.emplace(groups.find_set(step), step); !is_first) {
      chains[step].push_back(std::exchange(last->second, step));
    }
  }
  return chains;
}

double count_paths(const Edges& added, const Plan& plan, const Indexes& order) {
  std::vector<double> paths(added.size());
  std::vector<double> through_suite(plan.suites.size());
  for (const std::size_t step : order) {
    Indexes before = plan.steps[step].after;
    std::ranges::copy(added[step], std::back_inserter(before));
    make_unique(before);
    for (const std::size_t earlier : before) {
      paths[step] += paths[earlier] + 1;
    }
    for (const std::size_t suite : plan.steps[step].needed_suites) {
      paths[step] += through_suite[suite];
    }
    for (const std::size_t suite : plan.steps[step].member_of) {
      through_suite[suite] += paths[step] + 1;
    }
  }
  return std::accumulate(paths.begin(), paths.end(), 0.0);
}

}  // namespace

bool has_many_paths(const Plan& plan) {
  return count_paths(Edges(plan.steps.size()), plan, serial_order(plan)) > kCheapPaths;
}

std::optional<Edges> edges_for(const std::vector<StepUses>& orders, const Plan& plan, RunnerLevel level) {
  const std::size_t steps = plan.steps.size();
  if (level != RunnerLevel::Hidden) {
    return level == RunnerLevel::Serial ? Edges(steps) : between_stages(orders, steps);
  }
  const Indexes order = serial_order(plan);
  if (auto pairs = between_all_pairs(orders, steps);
      pairs && count_paths(*pairs, plan, order) <= kCheapPaths) {
    return pairs;
  }
  Edges stages = between_stages(orders, steps);
  // With too many paths of its own, the suite cannot be one that runs serially.
  if (count_paths(stages, plan, order) <= kMostPaths || count_paths(Edges(steps), plan, order) > kMostPaths) {
    return stages;
  }
  Edges chains = as_chains(stages, order);
  return count_paths(chains, plan, order) <= kMostPaths ? std::optional(std::move(chains)) : std::nullopt;
}

}  // namespace interlock
