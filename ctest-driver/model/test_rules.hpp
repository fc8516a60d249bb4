#pragma once

#include <optional>

#include "model/planned_run.hpp"
#include "supervise/attempt.hpp"
#include "supervise/verdict.hpp"

namespace interlock {

/// The guardian keeps a job's true clock; CTest's timer only supplies the word "Timeout". A marker, as the
/// first line of output, restarts that timer with a new length, once per test. This says when it is spent.
enum class Marker {
  /// The timer is long until the job starts, and then a little longer than the job's timeout.
  AtGrant,
  /// The timer is the job's timeout from the start, and becomes long if the job has to wait.
  OnWait,
  /// The timer is long until the true clock runs out. The output is held back, since the marker comes first.
  AtExpiry,
  /// The timer is left to keep the run's stop time.
  Never
};

constexpr std::string_view kMarkerLine = " \t \t\n";

/// How one test is run and judged.
struct TestRules {
  AttemptRules attempt;
  VerdictRules verdict;
  bool timeout_hidden = false;  ///< Only CTest knows it; the attempt's is a guess for when it had to wait
  bool invalid = false;         ///< CTest will refuse its properties
  Marker marker = Marker::AtGrant;
  int retries = 0;
  int skip_exit = 0;  ///< The launcher's exit status for a skip, other than by an expression; zero for none
  bool holds_output_back = false;
  bool match_lifts_stop_time = false;  ///< Its TIMEOUT_AFTER_MATCH replaces that too, as before CMake 4.2.2
};

TestRules rules_of(const PlannedRun& run, const Step& step);

/// How the launcher's line about a skip by expression starts. CTest is given this as the test's expression.
std::string skip_notice(const std::string& run_id);

/// Which of a script's limits a test escapes as it starts, and the remedy, to follow its name. Empty if none.
std::string script_caveat(const CtestOptions& options, const TestRules& rules, bool timer_was_lifted);

/// Adds the name and value pairs that go with the rules.
void add_clock_properties(Strings& properties, const TestRules& rules, const CtestOptions& options);

}  // namespace interlock
