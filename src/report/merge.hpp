#pragma once

#include <string>
#include <vector>

#include "evidence/run_record.hpp"

namespace interlock {

/// Merges the evidence of all shards of one split, of reruns, or of both, into a new or empty folder, and
/// returns the merged run. A repeated, foreign or live run is a UsageError that names it; nothing is
/// written then. A run that died counts as broken, and so does a shard that is missing.
RunRecord merge_evidence(const std::vector<fs::path>& folders, const fs::path& into);

/// What a batch system knows of one shard.
struct ShardTask {
  fs::path folder;      ///< Its evidence, which may be unfinished, damaged or absent
  std::string trouble;  ///< Such as "its task was lost with node n3" or "its task was requeued"; else empty
  bool cancelled = false;        ///< A run that was cut short counts as cancelled, not as broken
  std::vector<PlannedJob> jobs;  ///< If known: they show as not-run when there is no evidence
  bool failed = false;           ///< It exited with an error, so its shard cannot count as passed
};

/// Merges whatever evidence the shards left; the nth task is shard n. A shard without finished evidence
/// makes the run fail, and every trouble appears in the run's reason. `submitted` gives the run's ID, and the
/// scope if no shard left one. The caller has claimed the folder.
RunRecord merge_shard_tasks(const std::vector<ShardTask>& tasks, const RunPlan& submitted,
                            const fs::path& folder);

}  // namespace interlock
