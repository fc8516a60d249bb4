#include "evidence/sandboxes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace interlock {
namespace {

const Attempt* isolated_attempt(const JobRecord& job) {
  return !job.attempts.empty() && job.attempts.back().start.sandbox != 0 ? &job.attempts.back() : nullptr;
}

}  // namespace

std::string isolation_text(const Strings& kinds) {
  const bool has_network = std::ranges::count(kinds, "network") > 0;
  if (has_network && kinds.size() > 1) {
    return "a private network and temp folders";
  }
  return has_network ? "a private network" : "private temp folders";
}

Json sandbox_json(const RunRecord& run, std::size_t job) {
  const Attempt* attempt = isolated_attempt(run.jobs[job]);
  if (attempt == nullptr) {
    return {};
  }
  const PlannedJob& planned = attempt->declared ? *attempt->declared : run.plan.jobs[job];
  return {{"id", fmt::format("{}/{}", run.origins[attempt->origin].run_id, attempt->start.sandbox)},
          {"isolate", planned.isolate},
          {"learned", planned.isolate_is_learned}};
}

std::size_t sandbox_of_claim(const JobRecord& job, const PlannedClaim& claim) {
  const Attempt* attempt = isolated_attempt(job);
  return claim.is_in_sandbox && attempt != nullptr ? attempt->start.sandbox : 0;
}

std::vector<std::size_t> sandbox_mates(const RunRecord& run, std::size_t job) {
  std::vector<std::size_t> mates;
  const Attempt* own = isolated_attempt(run.jobs[job]);
  for (std::size_t other = 0; own != nullptr && other < run.jobs.size(); ++other) {
    if (other != job && std::ranges::any_of(run.jobs[other].attempts, [&](const Attempt& attempt) {
          return attempt.origin == own->origin && attempt.start.sandbox == own->start.sandbox;
        })) {
      mates.push_back(other);
    }
  }
  return mates;
}

}  // namespace interlock
