#pragma once

#include "evidence/run_record.hpp"
#include "learn/lesson.hpp"
#include "model/planned_run.hpp"

namespace interlock {

/// How `interlock learn` ended.
struct LearnOutcome {
  const PlannedRun& run;  ///< Its graph has the claims of `file`
  const RunRecord& record;
  const ClaimsFile& file;  ///< With the lesson added
  const Lesson& lesson;
  std::optional<std::vector<Gap>> gaps;  ///< Under --check
  bool written = false;
  bool tree_was_used = false;
};

/// What is shared, by which tests, what that costs, and the speed-up to expect.
std::string learn_report(const LearnOutcome& outcome, bool as_json);

}  // namespace interlock
