#pragma once

#include "hook/planned_run.hpp"
#include "verbs/verb.hpp"

namespace interlock {

Verb plan_verb();

void print_plan(const PlannedRun& run, bool as_json);

}  // namespace interlock
