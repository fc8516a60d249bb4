#pragma once

#include <vector>

#include "base/clock.hpp"
#include "plan/cycles.hpp"

namespace interlock {

/// Nodes to spread over shards. A shard that has a node also has all that it needs, and pays for each once.
struct Workload {
  std::vector<Micros> weights;
  std::vector<Indexes> needs;    ///< They may form cycles
  std::vector<Indexes> bundles;  ///< Each goes whole to one shard
};

/// The nodes of each shard, with the heaviest shard as light as a bounded search can make it. The search
/// counts steps, never time, so every machine gets the same result. Empty shards come last.
std::vector<Indexes> balance_shards(const Workload& workload, std::size_t count);

}  // namespace interlock
