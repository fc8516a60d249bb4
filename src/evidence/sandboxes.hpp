#pragma once

#include "base/json.hpp"
#include "evidence/run_record.hpp"

/// Which sandbox a job ran in, and with whom.
namespace interlock {

/// "a private network and temp folders", of what ISOLATE names.
std::string isolation_text(const Strings& kinds);

/// Of its last attempt. Null if that had none.
Json sandbox_json(const RunRecord& run, std::size_t job);

/// The sandbox to which the job's claim was confined, or 0. Claims in different ones never meet.
std::size_t sandbox_of_claim(const JobRecord& job, const PlannedClaim& claim);

/// The other jobs that ran in that sandbox.
std::vector<std::size_t> sandbox_mates(const RunRecord& run, std::size_t job);

}  // namespace interlock
