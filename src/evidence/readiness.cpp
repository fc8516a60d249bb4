#include "evidence/readiness.hpp"

#include <algorithm>

namespace interlock {
namespace {

template <class Visit>
void each_prerequisite(const RunRecord& run, std::size_t job, const Visit& visit) {
  for (const Strings* ids : {&run.plan.jobs[job].depends_on, &run.plan.jobs[job].after}) {
    for (const auto& id : *ids) {
      if (const auto index = run.index_of(id); index && run.reports(*index)) {
        visit(*index);
      }
    }
  }
}

}  // namespace

bool is_service(const PlannedJob& job) {
  return job.kind == "service";
}

bool separates_runs(std::string_view origin) {
  return origin == "same-test" || origin == "same-project" || origin == "test-order";
}

Readiness::Readiness(const RunRecord& run) : run_(run) {
  done_at_.reserve(run.jobs.size());
  for (const auto& job : run.jobs) {
    done_at_.push_back(job.ended_at.value_or(kNever));
  }
  // A service outlives its dependents. It was ready when the first of them asked for its leases.
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    each_prerequisite(run, job, [&](std::size_t before) {
      if (is_service(run.plan.jobs[before])) {
        done_at_[before] = std::min(done_at_[before], run.jobs[job].queued_at.value_or(kNever));
      }
    });
  }
  for (const auto& [suite, members] : run.members) {
    for (const std::size_t member : members) {
      if (run.reports(member)) {
        std::size_t& last = last_of_suite_.emplace(suite, member).first->second;
        last = done_at_[member] > done_at_[last] ? member : last;
      }
    }
  }
}

std::optional<Readiness::Prerequisite> Readiness::last_prerequisite(std::size_t job) const {
  std::optional<Prerequisite> last;
  const auto consider = [&](std::size_t before) {
    if (!last || done_at_[before] > last->done_at) {
      last = {before, done_at_[before]};
    }
  };
  for (const auto& id : run_.plan.jobs[job].depends_on) {
    if (const auto suite = last_of_suite_.find(id); suite != last_of_suite_.end()) {
      consider(suite->second);
    }
  }
  each_prerequisite(run_, job, consider);
  return last;
}

}  // namespace interlock
