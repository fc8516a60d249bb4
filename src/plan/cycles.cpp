#include "plan/cycles.hpp"

#include <algorithm>
#include <numeric>

namespace interlock {

Ordering order_by_dependencies(std::size_t nodes, const Indexes& roots,
                               const std::function<const Indexes&(std::size_t)>& waits_for) {
  enum class Visit { Unseen, OnPath, Done };
  std::vector<Visit> visits(nodes, Visit::Unseen);
  Ordering result;
  Indexes path;
  Indexes next_edge;
  const auto enter = [&](std::size_t node) {
    if (visits[node] == Visit::Unseen) {
      visits[node] = Visit::OnPath;
      path.push_back(node);
      next_edge.push_back(0);
    }
  };
  for (const std::size_t root : roots) {
    enter(root);
    while (!path.empty()) {
      const Indexes& edges = waits_for(path.back());
      if (next_edge.back() == edges.size()) {
        visits[path.back()] = Visit::Done;
        result.order.push_back(path.back());
        path.pop_back();
        next_edge.pop_back();
        continue;
      }
      const std::size_t node = edges[next_edge.back()++];
      if (visits[node] == Visit::OnPath) {
        result.cycle.assign(std::ranges::find(path, node), path.end());
        result.cycle.push_back(node);
        return result;
      }
      enter(node);
    }
  }
  return result;
}

std::vector<Indexes> find_cycles(std::size_t nodes,
                                 const std::function<const Indexes&(std::size_t)>& waits_for,
                                 std::size_t most) {
  const Indexes none;
  std::vector<bool> is_taken(nodes);
  const auto remaining = [&](std::size_t node) -> auto& {
    return is_taken[node] ? none : waits_for(node);
  };
  std::vector<Indexes> cycles;
  while (cycles.size() < most) {
    Indexes cycle = order_by_dependencies(nodes, all_indexes(nodes), remaining).cycle;
    if (cycle.empty()) {
      break;
    }
    for (const std::size_t node : cycle) {
      is_taken[node] = true;
    }
    cycles.push_back(std::move(cycle));
  }
  return cycles;
}

Indexes all_indexes(std::size_t count) {
  Indexes indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

void make_unique(Indexes& indexes) {
  std::ranges::sort(indexes);
  indexes.erase(std::unique(indexes.begin(), indexes.end()), indexes.end());
}

}  // namespace interlock
