#pragma once

#include <optional>
#include <vector>

#include "evidence/run_record.hpp"

/// How long things should take.
namespace interlock {

/// For each job of a plan, what it took in earlier runs.
using UsualTimes = std::vector<std::optional<Micros>>;

/// After how long an attempt counts as slow. A service never does.
Micros slow_after(const PlannedJob& job, std::optional<Micros> usual);

/// None while there is nothing to go by.
std::optional<Micros> time_left(const RunRecord& run, const UsualTimes& usual, Micros now);

}  // namespace interlock
