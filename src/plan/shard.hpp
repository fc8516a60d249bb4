#pragma once

#include <string>
#include <vector>

#include "plan/graph.hpp"
#include "plan/priority.hpp"

namespace interlock {

struct Split {
  std::vector<Indexes> shards;  ///< The jobs of each shard, with all that they need
  std::string digest;           ///< Equal for equal splits
};

/// Splits the selected jobs. The result depends on IDs, dependencies, learned claims and `durations` alone,
/// so every machine gets the same. A selected job that another needs goes where it is needed, and only there.
Split split_into_shards(const Graph& graph, const Indexes& selected, std::size_t count,
                        const Durations& durations);

}  // namespace interlock
