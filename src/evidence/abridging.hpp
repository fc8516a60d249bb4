#pragma once

#include <vector>

#include "evidence/run_record.hpp"

/// What the queue and the trace of a large run leave out, because it is the same for nearly every job and
/// another file has it.
namespace interlock {

/// Whether a job has the claim without asking, as nearly every job does.
bool is_automatic(const PlannedClaim& claim);

bool is_abridged(const RunRecord& run);

/// The job's claims, without the automatic ones if the run is abridged and the job never waited.
std::vector<PlannedClaim> listed_claims(const RunRecord& run, const JobRecord& job,
                                        const PlannedJob& planned);

/// False, if the run is abridged, for a job that passed at its first attempt and never waited.
bool has_listed_events(const RunRecord& run, const JobRecord& job);

}  // namespace interlock
