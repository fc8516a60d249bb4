#include "engine/job_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "evidence/run_record.hpp"

namespace interlock {
namespace {

constexpr const char* kDisabled = "it is disabled";

std::string result_text(const JobResult& result) {
  static const std::map<JobState, const char*> kWords{{JobState::Failed, "failed"},
                                                      {JobState::Skipped, "was skipped"},
                                                      {JobState::TimedOut, "timed out"},
                                                      {JobState::Errored, "could not start"},
                                                      {JobState::QueueTimeout, "never got its leases"},
                                                      {JobState::Cancelled, "was cancelled"}};
  const auto words = kWords.find(result.state);
  return fmt::format("{}{}{}", words == kWords.end() ? "did not run" : words->second,
                     result.reason.empty() ? "" : ": ", result.reason);
}

bool contains(const Indexes& jobs, std::size_t job) {
  return std::ranges::find(jobs, job) != jobs.end();
}

}  // namespace

JobTable::JobTable(const Plan& plan, bool selection_hidden, Actions& actions)
    : plan_(plan), selection_hidden_(selection_hidden), actions_(actions), jobs_(plan.steps.size()) {
  for (std::size_t job = 0; job < jobs_.size(); ++job) {
    jobs_[job].undrained_dependents = plan.steps[job].dependents.size();
    jobs_[job].open_users = plan.steps[job].later_users.size();
  }
}

void JobTable::settle_unrunnable() {
  Indexes unrunnable = all_indexes(jobs_.size());
  std::erase_if(unrunnable, [&](std::size_t job) { return plan_.steps[job].will_run(); });
  for (const std::size_t job : unrunnable) {
    if (plan_.steps[job].excluded) {
      settle(job, {JobState::NotRun, "it is excluded by CTest's options"});
    } else if (!selection_hidden_) {
      settle(job, {JobState::Skipped, kDisabled});
    }
  }
  for (const std::size_t job : unrunnable) {
    set_over(job);
  }
}

bool JobTable::has_passed(std::size_t job) const {
  const auto* ended = in<phase::Ended>(job);
  return in<phase::Serving>(job) != nullptr || (ended != nullptr && ended->result.state == JobState::Passed);
}

bool JobTable::is_launched_but_not_started(std::size_t job) const {
  return in<phase::Queued>(job) != nullptr || in<phase::Waiting>(job) != nullptr;
}

void JobTable::settle(std::size_t job, JobResult result) {
  actions_.emplace_back(action::Record{event::Settled{job, result.state, result.reason, result.root_cause}});
  if (auto* waiting = in<phase::Waiting>(job)) {
    release(waiting->lease, actions_);
  }
  if (is_launched_but_not_started(job)) {
    actions_.emplace_back(action::Answer{job, result});
  }
  enter(job, phase::Ended{std::move(result)});
}

void JobTable::block(std::size_t job, std::size_t by) {
  const auto result_of = [&](std::size_t at) {
    const auto* ended = in<phase::Ended>(at);
    return ended == nullptr ? JobResult{JobState::NotRun} : ended->result;
  };
  const auto name_of = [&](std::size_t at) { return plan_.steps[at].job->name; };
  const std::size_t root = result_of(by).root_cause.value_or(by);
  // What stopped the run kept the prerequisite from starting, so that job is not to blame.
  if (const auto* ended = in<phase::Ended>(root);
      ended != nullptr && ended->result.state == JobState::NotRun && !plan_.steps[root].excluded) {
    settle(job, ended->result);
    return;
  }
  const auto need = root == by
                        ? fmt::format("'{}', which", name_of(by))
                        : fmt::format("'{}', which is blocked because '{}'", name_of(by), name_of(root));
  settle(job, {JobState::Blocked, fmt::format("it needs {} {}", need, result_text(result_of(root))), root});
}

bool JobTable::block_unless_ready(std::size_t job) {
  const Indexes& prerequisites = plan_.steps[job].prerequisites;
  const auto unmet = std::ranges::find_if(prerequisites, [&](std::size_t at) { return !has_passed(at); });
  if (unmet == prerequisites.end()) {
    return false;
  }
  if (!plan_.steps[*unmet].will_run() && in<phase::Pending>(*unmet) != nullptr) {
    settle(*unmet, {JobState::Skipped, kDisabled});
  }
  block(job, *unmet);
  return true;
}

// A cleanup runs whatever became of the jobs before it.
bool JobTable::awaits_service(std::size_t job) const {
  return !is_over(job) && (in<phase::Pending>(job) != nullptr || is_launched_but_not_started(job)) &&
         plan_.steps[job].job->native.fixtures_cleanup.empty();
}

bool JobTable::is_awaited(std::size_t service) const {
  return std::ranges::any_of(reachable_from(plan_, service, &Step::dependents),
                             [&](std::size_t job) { return awaits_service(job); });
}

void JobTable::block_dependents_of(std::size_t service) {
  Indexes blocked = reachable_from(plan_, service, &Step::dependents);
  std::erase_if(blocked, [&](std::size_t job) { return !awaits_service(job); });
  for (const std::size_t job : blocked) {
    block(job, service);
  }
  for (const std::size_t job : blocked) {
    set_over(job);
  }
}

void JobTable::drain(std::size_t job) {
  for (Indexes drained{job}; !drained.empty();) {
    const std::size_t at = drained.back();
    drained.pop_back();
    newly_drained_.push_back(at);
    for (const std::size_t earlier : plan_.steps[at].after) {
      if (std::ranges::binary_search(plan_.steps[earlier].dependents, at) &&
          --jobs_[earlier].undrained_dependents == 0 && is_over(earlier)) {
        drained.push_back(earlier);
      }
    }
  }
}

void JobTable::set_over(std::size_t job, const std::string& why_not_launched) {
  if (!why_not_launched.empty() && in<phase::Pending>(job) != nullptr && !selection_hidden_) {
    settle(job, {JobState::Errored, why_not_launched});
  }
  for (Indexes over{job}; !over.empty();) {
    const std::size_t at = over.back();
    over.pop_back();
    if (std::exchange(jobs_[at].over, true)) {
      continue;
    }
    ++over_count_;
    newly_over_.push_back(at);
    const auto* ended = in<phase::Ended>(at);
    const JobState state = ended == nullptr ? JobState::Passed : ended->result.state;
    const bool failed = !is_green(state) && !plan_.steps[at].excluded;
    // A job blocked by a skip has yet to be launched and to fail.
    any_failed_ = any_failed_ || (failed && state != JobState::Blocked);
    // Where the selection is hidden, a skip blocks only the dependents that the runner does launch.
    const bool stops_others = state != JobState::Passed && (failed || !selection_hidden_);
    for (const std::size_t next : stops_others ? plan_.steps[at].dependents : Indexes()) {
      const Step& dependent = plan_.steps[next];
      if (in<phase::Pending>(next) != nullptr &&
          (contains(dependent.prerequisites, at) || (failed && contains(dependent.setups, at)))) {
        block(next, at);
        over.push_back(next);
      }
    }
    if (jobs_[at].undrained_dependents == 0) {
      drain(at);
    }
    for (const std::size_t writer : plan_.steps[at].earlier_writers) {
      if (--jobs_[writer].open_users == 0) {
        newly_drained_.push_back(writer);
      }
    }
  }
}

Indexes JobTable::passed_over_by(std::size_t job) const {
  const auto is_open = [&](std::size_t at) { return !is_over(at); };
  if (std::ranges::none_of(plan_.steps[job].after, is_open)) {
    return {};
  }
  static const Indexes kNone;
  const auto open_edges = [&](std::size_t at) -> auto& {
    return is_open(at) ? plan_.steps[at].after : kNone;
  };
  Indexes earlier = order_by_dependencies(jobs_.size(), plan_.steps[job].after, open_edges).order;
  // CTest waits for only the first test of a name.
  std::erase_if(earlier, [&](std::size_t at) {
    return !is_open(at) || plan_.steps[at].job->has_namesake || is_launched_but_not_started(at) ||
           in<phase::Running>(at) != nullptr;
  });
  return earlier;
}

}  // namespace interlock
