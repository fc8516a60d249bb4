#pragma once

#include "cli/verb.hpp"
#include "model/planned_run.hpp"

namespace interlock {

Verb plan_verb();

void print_plan(const PlannedRun& run, bool as_json);

}  // namespace interlock
