#pragma once

#include <optional>
#include <string>

#include "evidence/run_record.hpp"

/// Failures that had company, and so may be collisions.
namespace interlock {

/// It points into the run.
struct FailureBeside {
  const Attempt* attempt = nullptr;  ///< The job's first that failed beside others
  /// How the job's last attempt ended, if that is a later one that ran alone in the project.
  std::optional<JobState> alone;
};

/// None if the job never failed beside others, or has been mended since.
std::optional<FailureBeside> failure_beside(const JobRecord& job);

bool any_failed_beside(const RunRecord& run);

/// "passed alone; failed beside a, b (run 20260131-... in /src/other) and 4 more". Not yet terminal-safe.
std::string failure_beside_text(const RunRecord& run, const FailureBeside& failure, std::size_t limit = 3);

/// That text for each job that has one, after its name.
Strings failure_beside_lines(const RunRecord& run);

/// "interlock learn --test-dir /src/build", for the tree in which a job failed beside others. It has
/// "--check" if the job was learned.
std::string learn_command(const RunRecord& run, std::size_t job);

/// A line that suggests the command. Empty for a learned job that failed alone too.
std::string learn_advice(const RunRecord& run, std::size_t job);
/// The same for the run's first such job, or rather its first that is not learned. Empty if it has none.
std::string learn_advice(const RunRecord& run);

}  // namespace interlock
