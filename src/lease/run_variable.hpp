#pragma once

#include <algorithm>
#include <string>

#include "base/environment.hpp"

namespace interlock {

/// In a job's environment: the ids of the runs that it belongs to, the outermost first, with spaces between.
constexpr const char* kRunIdsVariable = "INTERLOCK_RUN_IDS";

/// Those of these runs in which the process belongs to an ORCHESTRATOR, and so to no lease.
constexpr const char* kOrchestratedRunsVariable = "INTERLOCK_ORCHESTRATED_RUN_IDS";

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

inline void mark_as_orchestrator(const std::string& run, Strings& environment) {
  Strings runs = split(find_variable(environment, kOrchestratedRunsVariable).value_or(""), " ");
  runs.push_back(run);
  set_variable(environment, kOrchestratedRunsVariable, join(runs, " "));
}

/// Whether a process with this environment belongs to a job of the run that takes leases.
inline bool is_under_leases_of(const std::string& run, const Strings& environment) {
  const auto lists_run = [&](const char* variable) {
    return std::ranges::count(split(find_variable(environment, variable).value_or(""), " "), run) > 0;
  };
  return lists_run(kRunIdsVariable) && !lists_run(kOrchestratedRunsVariable);
}

}  // namespace interlock
