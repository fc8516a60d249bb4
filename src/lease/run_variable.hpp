#pragma once

#include <string>

#include "base/environment.hpp"

namespace interlock {

/// In a job's environment: the ids of the runs that it belongs to, the outermost first, with spaces between.
constexpr const char* kRunIdsVariable = "INTERLOCK_RUN_IDS";

/// The runs whose jobs this process descends from.
inline Strings outer_runs() {
  return split(environment_value(kRunIdsVariable).value_or(""), " ");
}

/// The variable's value for the jobs of a run that this process supervises.
inline std::string run_ids_for_jobs(const std::string& run) {
  Strings runs = outer_runs();
  runs.push_back(run);
  return join(runs, " ");
}

}  // namespace interlock
