#pragma once

#include <optional>
#include <vector>

#include "evidence/combine.hpp"
#include "evidence/run_record.hpp"

namespace interlock {

/// One run on its way into merged evidence.
struct MergePart {
  fs::path given;  ///< The folder as the user named it
  RunRecord run;
  std::optional<PartPlace> place;  ///< Empty for a shard that left nothing
  std::optional<Event> ending;     ///< Added to its journal by the merge
};

/// An unfinished run in the place of a shard that left no evidence. It has `jobs`, if those are known.
RunRecord stand_in(const RunPlan& sibling, int index, int count, std::vector<PlannedJob> jobs = {});

/// Puts shards first, by index, then reruns by their start. A missing shard gets a stand-in that is broken.
/// Throws UsageError unless the parts make one run.
void order_and_check(std::vector<MergePart>& parts);

}  // namespace interlock
