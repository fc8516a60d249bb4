#pragma once

#include <string>
#include <vector>

#include "lease/lock_folder.hpp"
#include "model/planned_run.hpp"
#include "plan/priority.hpp"

namespace interlock {

/// If another live run of the project holds leases across jobs too, orders this run's chains so that the
/// two can follow each other through them.
void make_way_for_rivals(PlannedRun& run, const LockFolder& locks, const std::string& run_id);

/// For each step, its claim on the next free slot of `interlock run`; the highest goes first.
std::vector<Micros> slot_priorities(const PlannedRun& run, const Durations& durations);

}  // namespace interlock
