#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace interlock {

using Indexes = std::vector<std::size_t>;

struct Ordering {
  Indexes order;       ///< Each node after all that it waits for; otherwise as in `roots`
  Indexes cycle;       ///< If there is one: its nodes, the first again at the end
  Indexes reached_at;  ///< For each in `order`: how many were in it when the walk first came to that node
};

/// Sorted sets of nodes that other nodes wait for as a whole. Edges through a set grow with the sum of its
/// two sides, and not with their product.
struct AwaitedSets {
  std::size_t count = 0;
  std::function<const Indexes&(std::size_t node)> awaited_by;
  std::function<const Indexes&(std::size_t set)> members_of;
};

/// A depth-first walk from each root in turn, without recursion. It takes the members of a node's sets as if
/// they were merged into its edges.
Ordering order_by_dependencies(std::size_t nodes, const Indexes& roots,
                               const std::function<const Indexes&(std::size_t)>& waits_for,
                               const AwaitedSets& sets = {});

/// Up to `most` cycles, no two of which share a node.
std::vector<Indexes> find_cycles(std::size_t nodes,
                                 const std::function<const Indexes&(std::size_t)>& waits_for,
                                 const AwaitedSets& sets, std::size_t most);

/// 0, 1, ..., count - 1
Indexes all_indexes(std::size_t count);

/// Sorts and drops repeats.
void make_unique(Indexes& indexes);

}  // namespace interlock
