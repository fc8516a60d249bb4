#include "coordinator/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/program_lookup.hpp"
#include "model/test_rules.hpp"
#include "process/expression.hpp"

namespace interlock {
namespace {

constexpr const char* kDisabled = "it is disabled";

std::string outcome_text(const JobRecord& job) {
  static const std::map<JobState, const char*> kWords{{JobState::Failed, "failed"},
                                                      {JobState::Skipped, "was skipped"},
                                                      {JobState::TimedOut, "timed out"},
                                                      {JobState::Errored, "could not start"},
                                                      {JobState::QueueTimeout, "never got its leases"},
                                                      {JobState::Cancelled, "was cancelled"}};
  const auto words = kWords.find(job.state);
  return fmt::format("{}{}{}", words == kWords.end() ? "did not run" : words->second,
                     job.reason.empty() ? "" : ": ", job.reason);
}

bool contains(const Indexes& steps, std::size_t step) {
  return std::ranges::find(steps, step) != steps.end();
}

}  // namespace

Progress::Progress(const PlannedRun& run, Chronicle& chronicle)
    : run_(run), chronicle_(chronicle), states_(run.plan.steps.size()) {
  const auto& steps = run.plan.steps;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    states_[at].undrained_dependents = steps[at].dependents.size();
    if (steps[at].excluded) {
      chronicle_.record(event::Settled{at, JobState::NotRun, "it is excluded by CTest's options"});
    } else if (!steps[at].will_run() && !run.options.selection_hidden) {
      chronicle_.record(event::Settled{at, JobState::Skipped, kDisabled});
    }
  }
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (!steps[at].will_run()) {
      over(at);
    }
  }
}

bool Progress::has_passed(std::size_t step) const {
  return states_[step].serving || chronicle_.job(step).state == JobState::Passed;
}

bool Progress::has_failed(std::size_t step) const {
  const JobState state = chronicle_.job(step).state;
  return is_final(state) && !is_green(state) && !run_.plan.steps[step].excluded;
}

void Progress::block(std::size_t step, std::size_t by) {
  const std::size_t root = chronicle_.job(by).root_cause.value_or(by);
  const auto name_of = [&](std::size_t at) { return run_.plan.steps[at].job->name; };
  const auto through = root == by ? "" : fmt::format("'{}', which is blocked because ", name_of(by));
  chronicle_.record(
      event::Settled{step, JobState::Blocked,
                     fmt::format("it needs {}'{}'{} {}", through, name_of(root), root == by ? ", which" : "",
                                 outcome_text(chronicle_.job(root))),
                     root});
}

void Progress::drain(std::size_t step) {
  for (Indexes drained{step}; !drained.empty();) {
    const std::size_t at = drained.back();
    drained.pop_back();
    newly_drained_.push_back(at);
    for (const std::size_t earlier : run_.plan.steps[at].after) {
      if (std::ranges::binary_search(run_.plan.steps[earlier].dependents, at) &&
          --states_[earlier].undrained_dependents == 0 && states_[earlier].over) {
        drained.push_back(earlier);
      }
    }
  }
}

void Progress::over(std::size_t step) {
  for (Indexes ended{step}; !ended.empty();) {
    const std::size_t at = ended.back();
    ended.pop_back();
    over_at_.erase(at);
    if (std::exchange(states_[at].over, true)) {
      continue;
    }
    ++over_count_;
    newly_over_.push_back(at);
    const bool failed = has_failed(at);
    // A job blocked by a skip has yet to be launched and to fail.
    any_failed_ = any_failed_ || (failed && chronicle_.job(at).state != JobState::Blocked);
    // Where the selection is hidden, a skip blocks only the dependents that CTest does launch.
    const bool stops_others =
        !has_passed(at) && is_final(chronicle_.job(at).state) && (failed || !run_.options.selection_hidden);
    for (const std::size_t next : stops_others ? run_.plan.steps[at].dependents : Indexes()) {
      const Step& dependent = run_.plan.steps[next];
      if (chronicle_.job(next).state == JobState::Pending &&
          (contains(dependent.prerequisites, at) || (failed && contains(dependent.setups, at)))) {
        block(next, at);
        ended.push_back(next);
      }
    }
    if (states_[at].undrained_dependents == 0) {
      drain(at);
    }
  }
}

void Progress::probably_over(std::size_t step) {
  over_at_[step] = steady_now() + kSecond;
}

Micros Progress::tick() {
  Micros due = kNever;
  for (const auto& [step, time] : std::map(over_at_)) {
    if (time <= steady_now()) {
      over(step);
    } else {
      due = std::min(due, time);
    }
  }
  return due;
}

std::optional<std::string> Progress::why_never_launched(const Step& step) const {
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
  if (!find_test_program(test.command[0], directory, run_.tree.configuration)) {
    return "its program was not found";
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

// The step's turn has passed.
void Progress::give_up_on(std::size_t step) {
  if (chronicle_.job(step).state == JobState::Pending && !run_.options.selection_hidden) {
    chronicle_.record(
        event::Settled{step, JobState::Errored,
                       why_never_launched(run_.plan.steps[step]).value_or("CTest could not start it")});
  }
  over(step);
}

void Progress::launched(std::size_t step) {
  states_[step].launched = true;
  over_at_.erase(step);
  const auto is_open = [&](std::size_t at) { return !states_[at].over; };
  if (std::ranges::none_of(run_.plan.steps[step].after, is_open)) {
    return;
  }
  static const Indexes kNone;
  const auto earlier =
      order_by_dependencies(
          states_.size(), run_.plan.steps[step].after,
          [&](std::size_t at) -> auto& { return is_open(at) ? run_.plan.steps[at].after : kNone; })
          .order;
  for (const std::size_t at : earlier) {
    // CTest waits for only the first test of a name.
    const JobState state = chronicle_.job(at).state;
    if (is_open(at) && !run_.plan.steps[at].job->has_namesake &&
        (is_final(state) || !states_[at].launched || states_[at].serving)) {
      give_up_on(at);
    }
  }
}

bool Progress::block_unless_ready(std::size_t step) {
  if (chronicle_.job(step).state == JobState::Blocked) {
    return true;
  }
  const Indexes& prerequisites = run_.plan.steps[step].prerequisites;
  const auto unmet = std::ranges::find_if(prerequisites, [&](std::size_t at) { return !has_passed(at); });
  if (unmet != prerequisites.end()) {
    if (!run_.plan.steps[*unmet].will_run() && !is_final(chronicle_.job(*unmet).state)) {
      chronicle_.record(event::Settled{*unmet, JobState::Skipped, kDisabled});
    }
    block(step, *unmet);
  }
  return unmet != prerequisites.end();
}

bool Progress::awaited(std::size_t service) const {
  return std::ranges::any_of(reachable_from(run_.plan, service, &Step::dependents), [&](std::size_t at) {
    const JobState state = chronicle_.job(at).state;
    return (state == JobState::Pending || state == JobState::Waiting) && !states_[at].over &&
           run_.plan.steps[at].job->native.fixtures_cleanup.empty();
  });
}

void Progress::service_lost(std::size_t step) {
  states_[step].serving = false;
  if (has_passed(step)) {
    return;
  }
  Indexes blocked;
  for (const std::size_t at : reachable_from(run_.plan, step, &Step::dependents)) {
    const JobState state = chronicle_.job(at).state;
    if ((state == JobState::Pending || state == JobState::Waiting) &&
        run_.plan.steps[at].job->native.fixtures_cleanup.empty()) {
      block(at, step);
      blocked.push_back(at);
    }
  }
  for (const std::size_t at : blocked) {
    over(at);
  }
}

void Progress::explain_the_rest() {
  const auto& steps = run_.plan.steps;
  for (const std::size_t at :
       order_by_dependencies(
           steps.size(),
           all_indexes(steps.size()), [&](std::size_t step) -> auto& { return steps[step].after; })
           .order) {
    const bool pending = chronicle_.job(at).state == JobState::Pending;
    if (pending && run_.options.selection_hidden) {
      continue;
    }
    if (pending && run_.options.stop_on_failure && any_failed_) {
      chronicle_.record(event::Settled{at, JobState::NotRun, "the run stopped at its first failure"});
    } else if (!pending || why_never_launched(steps[at])) {
      give_up_on(at);
    }
  }
}

}  // namespace interlock
