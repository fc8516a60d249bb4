#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb run_verb();

/// What each task of `interlock run --slurm` does.
int run_slurm_task(const Strings& arguments);

}  // namespace interlock
