#pragma once

#include <vector>

#include "cli/job_array.hpp"
#include "platform/signals.hpp"

namespace interlock {

struct FollowedArray {
  /// Each as last seen, from task 1. One that has not ended was forgotten by Slurm, or abandoned.
  std::vector<ArrayTask> tasks;
  bool cancelled = false;
  bool abandoned = false;  ///< A second signal ended the wait, so tasks may still be running
};

/// Prints each task's changes of state until all have ended. A signal cancels the array.
FollowedArray follow_array(const JobArray& array, int count, const StopSignals& signals);

}  // namespace interlock
