#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace interlock {

using Indexes = std::vector<std::size_t>;

struct Ordering {
  Indexes order;  ///< Each node after all that it waits for; otherwise as in `roots`
  Indexes cycle;  ///< If there is one: its nodes, the first again at the end
};

/// A depth-first walk from each root in turn, without recursion.
Ordering order_by_dependencies(std::size_t nodes, const Indexes& roots,
                               const std::function<const Indexes&(std::size_t)>& waits_for);

/// Up to `most` cycles, no two of which share a node.
std::vector<Indexes> find_cycles(std::size_t nodes,
                                 const std::function<const Indexes&(std::size_t)>& waits_for,
                                 std::size_t most);

/// 0, 1, ..., count - 1
Indexes all_indexes(std::size_t count);

/// Sorts and drops repeats.
void make_unique(Indexes& indexes);

}  // namespace interlock
