#pragma once

#include <string>
#include <vector>

#include "evidence/run_record.hpp"

namespace interlock {

/// A few terminal-safe lines: the counts, root causes, flaky and leaking jobs, what ran beside failures, the
/// longest wait, and where the evidence is. Each ends in a line break.
std::string closing_summary(const RunRecord& run, const fs::path& folder);

/// The text of tool-plan.json.
std::string plan_json(const RunPlan& plan);

/// "5 jobs: 3 passed, 1 failed, 1 blocked"
std::string state_counts_text(const RunRecord& run);

/// A job that is red in its own right, or that blocked others without being so, as a skipped one does.
struct RootCause {
  std::size_t job = 0;
  std::vector<std::size_t> blocked;
};

/// The real failures come first, and of those the ones that blocked the most.
std::vector<RootCause> root_causes(const RunRecord& run);

/// Every red job: the root causes in their order, then the jobs that they blocked.
std::vector<std::size_t> red_jobs(const RunRecord& run);

/// "shard 2/3 on ci-b: failed in 4.2 s; 5 jobs: 4 passed, 1 failed". Not yet terminal-safe.
std::string part_text(const RunRecord& run, std::size_t origin);

/// "failed: build (exit status 1), which blocked a, b". Not yet terminal-safe.
std::string root_cause_text(const RunRecord& run, const RootCause& cause);

/// A job's waits for resources. Waiting for a slot says nothing about sharing the machine.
struct Waiter {
  std::size_t job = 0;
  Micros total = 0;
  const Wait* longest = nullptr;
};

/// Up to `limit` jobs that waited noticeably, the longest first.
std::vector<Waiter> longest_waits(const RunRecord& run, std::size_t limit);

/// "host:gpu, held by bench (run 20260131-... in /src/other)", or "a free slot". Not yet terminal-safe.
std::string obstacle_text(const RunRecord& run, const Wait& wait);

/// "a, b, c and 4 more". Not yet terminal-safe.
std::string job_names_text(const RunRecord& run, const std::vector<std::size_t>& jobs, std::size_t limit = 3);

/// The lines made safe for a terminal, each with a line break.
std::string printable_lines(const Strings& lines);

}  // namespace interlock
