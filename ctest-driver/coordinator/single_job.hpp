#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace interlock {

/// The plan of a run that has one job, with exactly the given claims. That is job 0 to the engine.
struct SingleJob {
  SingleJob(std::string name, std::vector<EffectiveClaim> claims, Resources resources,
            Leftovers leftovers = Leftovers::EndNow, std::shared_ptr<const SandboxGroup> sandbox_group = {})
      : graph{.jobs = {Job{{.name = std::move(name), .kind = JobKind::Tool}}},
              .resources = std::move(resources)},
        plan{.steps = {Step{.job = graph.jobs.data(),
                            .claims = std::move(claims),
                            .leftovers = leftovers,
                            .sandbox_group = std::move(sandbox_group)}}} {}
  SingleJob(const SingleJob&) = delete;
  SingleJob& operator=(const SingleJob&) = delete;
  ~SingleJob() = default;

  const Graph graph;
  const Plan plan;
};

}  // namespace interlock
