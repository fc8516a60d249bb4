#pragma once

#include <set>
#include <string>

#include "evidence/run_record.hpp"
#include "model/planned_run.hpp"

/// The jobs that `interlock run --rerun-failed` selects: those that a run of the tree left neither passed nor
/// skipped, and that have not passed since. CTest's own --rerun-failed never reads this.
namespace interlock {

/// Their IDs, for ctest's -C with this value. It changes nothing. Throws UsageError if the tree has had no
/// run, or the latest has not finished.
std::set<std::string> remembered_failures(const fs::path& build, const std::string& configuration);

/// Adds a run that has ended, and forgets the jobs that the tree no longer has. Call it before old evidence
/// is pruned. It passes over `interlock debug`, and never throws.
void remember_failures(const PlannedRun& run, const RunRecord& record);

}  // namespace interlock
