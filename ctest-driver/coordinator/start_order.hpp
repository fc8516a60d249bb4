#pragma once

#include <string>
#include <vector>

#include "lease/board.hpp"
#include "model/planned_run.hpp"
#include "plan/priority.hpp"

namespace interlock {

/// Has a parallel CTest finish each chain before it begins more, so that other runs can follow this one
/// through them. Call it before CTest is given the tests.
void order_chains(PlannedRun& run, const Durations& durations, const Board& board, const std::string& run_id);

/// A COST for each step that it helps to start early, below any that the project gave; otherwise zero.
std::vector<double> start_costs(const PlannedRun& run, const Durations& durations, const Board& board,
                                const std::string& run_id);

/// For each step, its claim on the next free slot of `interlock run`; the highest goes first.
std::vector<Micros> slot_priorities(const PlannedRun& run, const Durations& durations);

}  // namespace interlock
