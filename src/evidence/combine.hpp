#pragma once

#include <vector>

#include "evidence/run_record.hpp"

namespace interlock {

/// Merged evidence keeps the plan and journal of its nth run in parts/<n>/ and the logs in logs/<n>/.
constexpr const char* kPartsFolder = "parts";

/// Where one run's files lie, alone or within merged evidence.
struct PartPlace {
  fs::path records;  ///< Holds its plan and journal
  fs::path logs;
};

/// The place of a merged folder's nth run, from 1.
PartPlace part_place(const fs::path& merged, std::size_t number);

/// The places of the runs in a folder: those it merges, or else itself.
std::vector<PartPlace> part_places(const fs::path& folder);

/// One run made of finished ones: any shards first, then reruns from the earliest. Among shards a job's
/// worst outcome counts; a rerun's outcome replaces what came before, unless the rerun did not run the job.
RunRecord combine_runs(std::vector<RunRecord> parts, const std::string& run_id, const std::string& trace_id);

}  // namespace interlock
