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

/// Puts shards first, by index, then reruns by their start. Throws UsageError unless the parts make one run.
void order_and_check(std::vector<MergePart>& parts);

}  // namespace interlock
