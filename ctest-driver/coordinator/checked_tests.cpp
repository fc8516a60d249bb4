#include "coordinator/checked_tests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lease/run_variable.hpp"
#include "model/test_rules.hpp"

namespace interlock {
namespace {

// "<run id> <step>"
constexpr const char* kCheckedTestVariable = "INTERLOCK_CHECKED_TEST";

}  // namespace

bool may_outlast_check(const EffectiveClaim& claim) {
  return claim.origin != ClaimOrigin::Gate && claim.origin != ClaimOrigin::MachineJobs;
}

std::vector<EffectiveClaim> as_whole_resources(const std::vector<EffectiveClaim>& claims) {
  std::map<std::string, EffectiveClaim> by_resource;
  for (const EffectiveClaim& claim : claims) {
    EffectiveClaim& whole =
        by_resource.try_emplace(claim.resource, EffectiveClaim{{claim.resource, true}, claim.origin})
            .first->second;
    whole.shared = whole.shared && claim.shared;
    whole.kept = whole.kept || may_outlast_check(claim);
  }
  std::vector<EffectiveClaim> all;
  std::ranges::transform(by_resource, std::back_inserter(all),
                         [](const auto& named) { return named.second; });
  return all;
}

CheckedTests::CheckedTests(const PlannedRun& run, std::string run_id, ProcessToken ctest)
    : run_(run), run_id_(std::move(run_id)), ctest_(std::move(ctest)) {
  for (const Step& step : run.plan.steps) {
    const TestRules rules = rules_of(run, step);
    has_timeout_.push_back(rules.attempt.timeout > 0 || rules.timeout_hidden);
  }
}

Strings CheckedTests::variables_for(const Step& step) const {
  Strings variables{fmt::format("{}={} {}", kCheckedTestVariable, run_id_, &step - run_.plan.steps.data())};
  if (step.leftovers != Leftovers::Leave) {
    variables.push_back(fmt::format("{}={}", kRunIdsVariable, run_ids_for_jobs(run_id_)));
  }
  return variables;
}

std::map<std::size_t, std::vector<ProcessId>> CheckedTests::find_processes() const {
  std::map<std::size_t, std::vector<ProcessId>> by_step;
  find_by_environment([&](ProcessId process, const Strings& environment) {
    const Strings words = split(find_variable(environment, kCheckedTestVariable).value_or(""), " ");
    const auto step =
        words.size() == 2 && words[0] == run_id_ ? parse_number<std::size_t>(words[1]) : std::nullopt;
    const bool is_marked = step && *step < run_.plan.steps.size();
    if (is_marked) {
      by_step[*step].push_back(process);
    }
    return is_marked;
  });
  return by_step;
}

void CheckedTests::start(const RunAddress& address) {
  heartbeat_.emplace(address, ctest_, ctest_);
  heartbeat_->beat_now();
  next_beat_ = heartbeat_->beat();
}

bool CheckedTests::is_inside_a_timeout() const {
  // If all tests are alike, the machine need not be searched for the ones that are running.
  if (const auto timed = std::ranges::count(has_timeout_, true);
      timed == 0 || timed == std::ssize(has_timeout_)) {
    return timed > 0;
  }
  const auto is_beneath_ctest = [&](ProcessId process) {
    return std::ranges::count(beneath_ctest_, process, &ProcessSample::id) > 0;
  };
  return std::ranges::any_of(find_processes(), [&](const auto& entry) {
    return has_timeout_[entry.first] && std::ranges::any_of(entry.second, is_beneath_ctest);
  });
}

Micros CheckedTests::beat() {
  if (steady_now() < next_beat_) {
    return next_beat_;
  }
  // Once ctest is gone there is no tree, and the last sample is the one that counts.
  if (auto tree = sample_trees({ctest_}); !tree.empty()) {
    beneath_ctest_ = std::move(tree);
  }
  if (!is_stopped(ctest_).value_or(true) && is_inside_a_timeout()) {
    heartbeat_->note_activity();
  }
  return next_beat_ = heartbeat_->beat();
}

}  // namespace interlock
