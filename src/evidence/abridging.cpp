#include "evidence/abridging.hpp"

#include <algorithm>
#include <iterator>

#include "evidence/readiness.hpp"

namespace interlock {
namespace {

// Under `interlock run` any job may wait for a slot, which says nothing of the job.
bool waited_for_a_claim(const JobRecord& job) {
  return std::ranges::any_of(job.waits, [](const Wait& wait) { return wait.cause.kind != WaitKind::Slot; });
}

}  // namespace

bool is_automatic(const PlannedClaim& claim) {
  const bool is_gate = claim.origin == "gate" || claim.origin == kProjectGateOrigin;
  return separates_runs(claim.origin) || (is_gate && claim.mode == "shared");
}

bool is_abridged(const RunRecord& run) {
  constexpr std::size_t kMostJobsInFull = 1000;
  return run.jobs.size() > kMostJobsInFull;
}

std::vector<PlannedClaim> listed_claims(const RunRecord& run, const JobRecord& job,
                                        const PlannedJob& planned) {
  if (!is_abridged(run) || waited_for_a_claim(job)) {
    return planned.resources;
  }
  std::vector<PlannedClaim> claims;
  std::ranges::remove_copy_if(planned.resources, std::back_inserter(claims), is_automatic);
  return claims;
}

bool has_listed_events(const RunRecord& run, const JobRecord& job) {
  return !is_abridged(run) || job.state != JobState::Passed || job.attempts.size() != 1 ||
         waited_for_a_claim(job);
}

}  // namespace interlock
