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
}

std::optional<Readiness::Prerequisite> Readiness::last_prerequisite(std::size_t job) const {
  std::optional<Prerequisite> last;
  each_prerequisite(run_, job, [&](std::size_t before) {
    if (!last || done_at_[before] > last->done_at) {
      last = {before, done_at_[before]};
    }
  });
  return last;
}

}  // namespace interlock
