#include "coordinator/unlaunched.hpp"

#include <algorithm>
#include <unordered_set>

#include "model/program_lookup.hpp"
#include "model/test_rules.hpp"
#include "process/expression.hpp"

namespace interlock {

std::optional<std::string> UnlaunchedTests::why_never_launched(std::size_t at) const {
  const Step& step = run_.plan.steps[at];
  const RecordedTest& test = run_.test_of(step);
  const fs::path directory = run_.tree.directory_of(step.index_in_graph);
  const auto absent = [&](const fs::path& path) {
    std::error_code unreadable;
    return !fs::exists(directory / path, unreadable);
  };
  if (test.command[0] == kNotAvailable) {
    return "it is not available in this configuration";
  }
  if (directory.empty() || absent(".")) {
    return "its working directory is missing";
  }
  if (std::ranges::any_of(test.all("REQUIRED_FILES"), absent)) {
    return "one of its REQUIRED_FILES is missing";
  }
  const auto program = find_test_program(test.command[0], directory, run_.tree.configuration);
  if (!program || !may_be_run(*program)) {
    return program ? "its program may not be run" : "its program was not found";
  }
  static const Expression kModification("=(reset|set|unset|(string|path_list|cmake_list)_(append|prepend)):");
  if (!std::ranges::all_of(test.all("ENVIRONMENT_MODIFICATION"),
                           [](const std::string& change) { return kModification.found_in(change); })) {
    return "CTest refused its ENVIRONMENT_MODIFICATION";
  }
  if (rules_of(run_, step).invalid) {
    return "CTest refused its timeout signal or grace period";
  }
  if (!step.job->native.groups.empty() && run_.tree.project_has_spec() && !run_.options.stop_on_failure) {
    return "the resource spec has too little for its RESOURCE_GROUPS";
  }
  return std::nullopt;
}

std::string UnlaunchedTests::why_given_up(std::size_t step) const {
  return why_never_launched(step).value_or("CTest could not start it");
}

void UnlaunchedTests::note_launch(std::size_t step) {
  for (const std::size_t earlier : executor_.engine().jobs().passed_over_by(step)) {
    const bool unexplained = is_pending(earlier) && !run_.options.selection_hidden;
    executor_.feed(input::Over{earlier, unexplained ? why_given_up(earlier) : ""});
  }
}

// Of tests that share a name, an entry is about one that has a reason not to start.
bool UnlaunchedTests::may_be_meant_by_log(std::size_t step) const {
  return is_pending(step) && (!run_.plan.steps[step].job->has_namesake || why_never_launched(step));
}

Micros UnlaunchedTests::follow_log() {
  if (!executor_.engine().holds_for_dependents()) {
    return kNever;
  }
  if (steady_now() < next_reading_) {
    return next_reading_;
  }
  // A piece at a time, since launchers wait meanwhile.
  for (const CtestLog::Entry& entry : log_.read_on()) {
    if (!entry.is_red()) {
      continue;
    }
    for (std::size_t step = steps_by_name_.size(); step < run_.plan.steps.size(); ++step) {
      steps_by_name_.emplace(run_.plan.steps[step].job->name, step);
    }
    for (auto [named, end] = steps_by_name_.equal_range(entry.name); named != end; ++named) {
      const std::size_t step = named->second;
      if (may_be_meant_by_log(step)) {
        executor_.feed(input::Over{step, why_given_up(step)});
      }
    }
  }
  return next_reading_ = steady_now() + (log_.has_more() ? 0 : kSecond / 4);
}

void UnlaunchedTests::explain_the_rest(EvidenceWriter& evidence) {
  const auto& steps = run_.plan.steps;
  // Only CTest's log tells a test that it could not start from one that it never came to.
  const bool asks_log = run_.options.may_leave_tests_out();
  std::unordered_set<std::string> given_up;
  for (const auto& [step, entry] : asks_log ? log_.verdicts_on(run_.plan) : CtestLog::Verdicts()) {
    if (entry.is_red()) {
      given_up.insert(entry.name);
    }
  }
  for (const std::size_t step : order_steps(run_.plan, all_indexes(steps.size())).order) {
    if (!is_pending(step)) {
      executor_.feed(input::Over{step});
    } else if (given_up.contains(steps[step].job->name) && may_be_meant_by_log(step)) {
      if (run_.options.selection_hidden) {
        // The engine would also block its dependents, which may not have been selected.
        evidence.record(event::Settled{step, JobState::Errored, why_given_up(step)});
      } else {
        executor_.feed(input::Over{step, why_given_up(step)});
      }
    } else if (run_.options.selection_hidden) {
      continue;
    } else if (run_.options.stop_on_failure && executor_.engine().jobs().any_failed()) {
      evidence.record(event::Settled{step, JobState::NotRun, "the run stopped at its first failure"});
    } else if (const auto reason = asks_log ? std::nullopt : why_never_launched(step)) {
      executor_.feed(input::Over{step, *reason});
    }
  }
}

}  // namespace interlock
