#pragma once

#include <memory>
#include <optional>

#include "evidence/run_plan.hpp"
#include "model/job_selection.hpp"
#include "model/run_request.hpp"
#include "plan/plan.hpp"
#include "platform/process.hpp"

namespace interlock {

/// All that is decided before the first job starts. The plan points into the tree, so it cannot be copied.
struct PlannedRun {
  /// A plan that is only shown has the order of a parallel CTest. The jobs are selected here, unless they
  /// have been already.
  PlannedRun(TestTree test_tree, CtestOptions ctest_options, std::optional<RunRequest> run_request,
             RunnerLevel runner_level = RunnerLevel::Parallel, std::optional<JobSelection> selected = {});
  PlannedRun(const PlannedRun&) = delete;
  PlannedRun& operator=(const PlannedRun&) = delete;
  ~PlannedRun() = default;

  const RecordedTest& test_of(const Step& step) const { return tree.tests[step.index_in_graph]; }
  /// Jobs at once; zero if unbounded.
  int slots() const { return request ? request->slots : options.slots; }
  bool parallel() const { return request ? request->slots > 1 : options.parallel(); }
  /// It will show only as CTest starts tests.
  bool level_is_hidden() const { return !request && options.hidden(); }
  bool is_for_debugging() const { return request && request->debug; }
  bool debugs(const Step& step) const { return request && request->debug == step.job->id; }

  TestTree tree;
  CtestOptions options;
  std::optional<RunRequest> request;
  JobSelection selection;
  Plan plan;
  std::optional<std::string> commit;  ///< The workspace's, if git has been asked already
};

/// Plans what a ctest process, whose hook wrote the recording, is about to do.
std::unique_ptr<PlannedRun> plan_for_ctest(ProcessId ctest, const fs::path& recording_file,
                                           bool is_memory_check = false);

/// What the user has to be told at once, of all that the evidence lists as its limitations.
Strings warnings_about(const PlannedRun& run);

/// The plan as evidence describes it, under a new trace id unless TRACEPARENT gives one.
RunPlan describe_run(const PlannedRun& run, const std::string& run_id);
std::vector<PlannedClaim> describe_claims(const Step& step);

}  // namespace interlock
