#pragma once

#include <string>
#include <vector>

#include "evidence/run_record.hpp"
#include "evidence/stretches.hpp"

namespace interlock {

/// Why a step could not begin until the step before it was over.
enum class StepLink { None, Prerequisite, Resource, Slot, Retry };

/// An attempt, or a wait for something outside the run.
struct PathStep {
  std::size_t job = 0;
  Stretch time;
  const Wait* wait = nullptr;  ///< Null for an attempt
  StepLink link = StepLink::None;
  std::string resource;  ///< For StepLink::Resource
};

/// The chain of steps, in order and never overlapping, that led to the last job's ending. It is traced
/// backwards through what was observed, and points into `run`. In merged evidence it is that of the longest
/// part.
std::vector<PathStep> critical_path(const RunRecord& run);

/// The IDs of the path's jobs, in order, each once.
Strings critical_job_ids(const RunRecord& run, const std::vector<PathStep>& path);

}  // namespace interlock
