#pragma once

#include <string>
#include <vector>

#include "evidence/run_record.hpp"

/// The parts of merged evidence: its shards and reruns. A run that is not merged is its own only part.
namespace interlock {

bool is_merged(const RunRecord& run);

/// The part as it recorded itself, with its own job indexes.
const RunRecord& part_record(const RunRecord& run, std::size_t origin);

/// The index in `run` of a job that the part reports.
std::size_t job_in_whole(const RunRecord& run, std::size_t origin, std::size_t job_in_part);

/// The parts that had the job.
std::vector<std::size_t> parts_with(const RunRecord& run, std::size_t job);

/// Null if the run with that ID is no part of this one.
const RunOrigin* find_part(const RunRecord& run, const std::string& run_id);

/// Whether this stands in for a shard that left no evidence.
bool is_lost(const RunScope& scope);

/// The time spent running. In merged evidence that leaves out idle time and the skew between clocks.
Micros run_duration(const RunRecord& run, Micros now);

/// How far into run_duration() an instant on a part's own clock lies.
Micros time_into_run(const RunRecord& run, std::size_t origin, Micros instant);

/// The part that took longest.
std::size_t longest_part(const RunRecord& run);

/// " in shard 2/3"; empty if the run has only one part.
std::string in_part_text(const RunRecord& run, std::size_t origin);

/// Where the job got its state: " in shard 2/3", or " in 3 shards" if they agree. Empty for one part.
std::string job_place_text(const RunRecord& run, std::size_t job);

/// "this run", "shard 2/3" or "run 20260131-... in /src/other". Not yet terminal-safe.
std::string holder_run_text(const RunRecord& run, const Holder& holder);

}  // namespace interlock
