#include "plan/test_order.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>

namespace interlock {
namespace {

// For each node, those directly before it. The jobs come first. Each fixture adds a node for "set up" and one
// for "used", so that its edges grow with the sum of its tests and not with their product.
std::vector<Indexes> native_order(const Graph& graph) {
  std::vector<Indexes> before(graph.jobs.size());
  std::unordered_map<std::string_view, std::size_t> set_up;
  for (const auto& [name, fixture] : graph.fixtures) {
    const std::size_t node = set_up[name] = before.size();
    before.push_back(fixture.setups);
    before.push_back({node});
    for (const std::size_t cleanup : fixture.cleanups) {
      before[cleanup].push_back(node + 1);
    }
  }
  std::unordered_map<std::string_view, Indexes> named;
  for (std::size_t job = 0; job < graph.jobs.size(); ++job) {
    named[graph.jobs[job].name].push_back(job);
  }
  for (std::size_t job = 0; job < graph.jobs.size(); ++job) {
    for (const auto& name : graph.jobs[job].native.depends) {
      std::ranges::remove_copy(named[name], std::back_inserter(before[job]), job);
    }
    for (const auto& name : graph.jobs[job].native.fixtures_required) {
      if (const auto node = set_up.find(name); node != set_up.end()) {
        before[job].push_back(node->second);
        before[node->second + 1].push_back(job);
      }
    }
  }
  return before;
}

class OrderGroups {
 public:
  explicit OrderGroups(const Graph& graph)
      : graph_(graph), before_(native_order(graph)), depth_(before_.size()), groups_(before_.size()) {
    const auto ordering = order_by_dependencies(
        before_.size(),
        all_indexes(before_.size()), [&](std::size_t node) -> auto& { return before_[node]; });
    if (ordering.cycle.empty()) {
      measure_depths(ordering.order);
      join_paths(ordering.order);
    } else {
      join_everything();  // The cycle may lie among tests that this run does not select
    }
  }

  std::unordered_map<std::size_t, OrderLease> leases() {
    std::unordered_map<std::size_t, std::map<std::size_t, Indexes>> levels_by_group;
    for (std::size_t job = 0; job < graph_.jobs.size(); ++job) {
      if (needs_lease(job)) {
        levels_by_group[groups_.find_set(job)][depth_[job]].push_back(job);
      }
    }
    std::unordered_map<std::size_t, OrderLease> leases;
    for (const auto& [group, levels] : levels_by_group) {
      if (levels.size() < 2) {
        continue;
      }
      const std::size_t first = std::ranges::min(
          levels.begin()->second, {}, [&](std::size_t job) -> auto& { return graph_.jobs[job].name; });
      const auto widest =
          std::ranges::max_element(levels, {}, [](const auto& level) { return level.second.size(); });
      for (const auto& [depth, jobs] : levels) {
        for (const std::size_t job : jobs) {
          leases[job] = {&graph_.jobs[first], depth == widest->first && jobs.size() > 1, depth == 1,
                         nearest_before(job)};
        }
      }
    }
    return leases;
  }

 private:
  bool needs_lease(std::size_t node) const {
    return node < graph_.jobs.size() && graph_.jobs[node].takes_project_leases() &&
           !graph_.jobs[node].native.disabled;
  }

  std::vector<const Job*> nearest_before(std::size_t job) const {
    constexpr std::size_t kMostTests = 4;
    constexpr std::size_t kMostNodes = 32;
    std::vector<const Job*> tests;
    Indexes found{job};
    for (std::size_t at = 0; at < found.size(); ++at) {  // NOLINT(modernize-loop-convert): it grows
      for (const std::size_t earlier : before_[found[at]]) {
        if (found.size() == kMostNodes || tests.size() == kMostTests) {
          return tests;
        }
        if (std::ranges::count(found, earlier) == 0) {
          found.push_back(earlier);
          if (needs_lease(earlier)) {
            tests.push_back(&graph_.jobs[earlier]);
          }
        }
      }
    }
    return tests;
  }

  // A node's depth is the most tests that need the lease on any path to it, itself included.
  void measure_depths(const Indexes& order) {
    for (const std::size_t node : order) {
      for (const std::size_t earlier : before_[node]) {
        depth_[node] = std::max(depth_[node], depth_[earlier]);
      }
      depth_[node] += needs_lease(node) ? 1 : 0;
    }
  }

  // Only paths from one such test to another count, so a PARALLEL_SAFE setup does not join all its users.
  void join_paths(const Indexes& order) {
    std::vector<bool> leads_to_test(before_.size());
    for (auto node = order.rbegin(); node != order.rend(); ++node) {
      for (const std::size_t earlier : before_[*node]) {
        if ((needs_lease(*node) || leads_to_test[*node]) && depth_[earlier] > 0) {
          leads_to_test[earlier] = true;
          groups_.union_set(*node, earlier);
        }
      }
    }
  }

  void join_everything() {
    depth_ = all_indexes(before_.size());
    for (std::size_t node = 0; node < before_.size(); ++node) {
      for (const std::size_t earlier : before_[node]) {
        groups_.union_set(node, earlier);
      }
    }
  }

  const Graph& graph_;
  const std::vector<Indexes> before_;
  Indexes depth_;
  boost::disjoint_sets_with_storage<> groups_;
};

}  // namespace

std::unordered_map<std::size_t, OrderLease> order_leases(const Graph& graph) {
  if (graph.fixtures.empty() &&
      std::ranges::all_of(graph.jobs, [](const Job& job) { return job.native.depends.empty(); })) {
    return {};
  }
  return OrderGroups(graph).leases();
}

}  // namespace interlock
