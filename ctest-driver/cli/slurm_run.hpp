#pragma once

#include "model/build_tree.hpp"
#include "model/planned_run.hpp"
#include "plan/shard.hpp"

namespace interlock {

/// The hidden verb that each task runs. Its arguments: the array's folder, the build tree, ctest's options.
constexpr const char* kSlurmTaskCommand = "__slurm-task";

struct SlurmOrder {
  Split split;
  RunRequest request;  ///< For the whole run
  Strings ctest_arguments;
  Strings sbatch_options;
};

/// Runs each shard as a task of one job array, merges their evidence, and returns the exit status.
int run_on_slurm(const BuildTree& tree, const PlannedRun& run, const SlurmOrder& order);

/// Inside a task: what it is to run, and where its evidence goes.
RunRequest request_for_slurm_task(const fs::path& folder);

}  // namespace interlock
