#pragma once

#include "evidence/run_record.hpp"

/// A run is abandoned if no process is left to record its end. Readers show it as broken, and write nothing.
namespace interlock {

/// Only what the plan and journal of one unmerged run say. read_run() also ends an abandoned run.
RunRecord read_recorded_run(const fs::path& folder);

/// The event that stands in for an abandoned run's missing end. It has the time of the last real one.
Event abandoned_ending(const RunRecord& run);

}  // namespace interlock
