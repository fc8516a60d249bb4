#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/clock.hpp"
#include "plan/plan.hpp"

namespace interlock {

/// How long jobs took before, by ID.
using Durations = std::unordered_map<std::string, Micros>;

/// What a job that was never timed is taken to last: the average of the others.
Micros usual_duration(const Durations& durations);

/// For each step, the time that cannot be done in parallel once it starts: its longest chain, or the
/// whole queue at its scarcest resource. Starting the largest first shortens the run.
std::vector<Micros> urgencies(const Graph& graph, const Plan& plan, const Durations& durations);

/// How long each step is taken to last.
std::vector<Micros> expected_durations(const Plan& plan, const Durations& durations);

/// The part of its resource for which a claim makes the jobs of one run queue.
double fraction_of(const Graph& graph, const EffectiveClaim& claim);

}  // namespace interlock
