#pragma once

#include <string>
#include <vector>

#include "emit/missing_programs.hpp"
#include "model/planned_run.hpp"

namespace interlock {

/// The code that gives CTest every offered test, with a launcher that calls `address` as its command.
std::string launched_form(const PlannedRun& run, const std::string& run_id, const std::string& address,
                          const std::vector<double>& costs, MissingPrograms& missing);

}  // namespace interlock
