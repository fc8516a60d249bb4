#include "evidence/critical_path.hpp"

#include <algorithm>
#include <unordered_set>

#include "evidence/parts.hpp"
#include "evidence/readiness.hpp"
#include "evidence/sandboxes.hpp"

namespace interlock {
namespace {

// CTest takes a moment to start the next job. A prerequisite that ended this shortly before some
// unrelated job is still the likelier cause.
constexpr Micros kLaunchDelay = 50 * kMillisecond;

// A resource that both jobs claim and at least one does not share; gates are the last resort.
std::string contested_resource(const RunRecord& run, std::size_t one, std::size_t other) {
  const auto& rivals = run.plan.jobs[other].resources;
  std::string gate;
  for (const auto& claim : run.plan.jobs[one].resources) {
    const auto rival = std::ranges::find(rivals, claim.name, &PlannedClaim::name);
    if (rival == rivals.end() || separates_runs(claim.origin) ||
        (claim.mode == "shared" && rival->mode == "shared") ||
        sandbox_of_claim(run.jobs[one], claim) != sandbox_of_claim(run.jobs[other], *rival)) {
      continue;
    }
    if (claim.origin != "gate") {
      return claim.name;
    }
    gate = gate.empty() ? claim.name : gate;
  }
  return gate;
}

class PathTracer {
 public:
  explicit PathTracer(const RunRecord& run) : run_(run), readiness_(run) {}

  std::vector<PathStep> trace() && {
    auto place = last_place();
    if (place) {
      index_attempts();
    }
    while (place) {
      place = step_back(*place);
    }
    std::ranges::reverse(steps_);
    return std::move(steps_);
  }

 private:
  // A job as it was up to an instant: in an attempt, or only waiting.
  struct Place {
    std::size_t job = 0;
    const Attempt* attempt = nullptr;
    Micros until = 0;
  };

  std::optional<Place> last_place() const {
    std::optional<Place> last;
    // A service is stopped because its last dependent ended, so it counts only if nothing else ran.
    const auto rank = [&](const Place& place) {
      return std::pair(!is_service(run_.plan.jobs[place.job]), place.until);
    };
    const auto consider = [&](const Place& place) {
      if (!last || rank(place) >= rank(*last)) {
        last = place;
      }
    };
    for (std::size_t job = 0; job < run_.jobs.size(); ++job) {
      for (const auto& wait : run_.jobs[job].waits) {
        consider({job, nullptr, wait.ended_at.value_or(0)});
      }
      for (const auto& attempt : run_.jobs[job].attempts) {
        consider({job, &attempt, attempt.ended_at});
      }
    }
    return last;
  }

  void index_attempts() {
    for (std::size_t job = 0; job < run_.jobs.size(); ++job) {
      named_.emplace(run_.plan.jobs[job].name, job);
      for (const auto& attempt : run_.jobs[job].attempts) {
        if (!is_service(run_.plan.jobs[job])) {
          by_ending_.push_back({job, &attempt, attempt.ended_at});
        }
      }
    }
    std::ranges::stable_sort(by_ending_, {}, &Place::until);
  }

  std::optional<Place> last_ended_by(Micros time) const {
    for (auto next = std::ranges::upper_bound(by_ending_, time, {}, &Place::until);
         next != by_ending_.begin();) {
      if (!visited_.contains((--next)->attempt)) {
        return *next;
      }
    }
    return std::nullopt;
  }

  std::optional<Place> place_of(std::size_t job, Micros time) const {
    const auto& attempts = run_.jobs[job].attempts;
    for (auto attempt = attempts.rbegin(); attempt != attempts.rend(); ++attempt) {
      if (attempt->started_at <= time && !visited_.contains(&*attempt)) {
        return Place{job, &*attempt, std::min(time, attempt->ended_at)};
      }
    }
    return std::nullopt;
  }

  // The attempt of this run that a wait was for, if it was for one.
  std::optional<Place> waited_for(const Wait& wait, Micros until) const {
    if (wait.cause.kind == WaitKind::Slot) {
      const auto freed = last_ended_by(until);
      return freed && freed->until >= wait.started_at ? freed : std::nullopt;
    }
    if (wait.cause.holder.run_id == run_.plan.run_id) {
      for (auto [next, end] = named_.equal_range(wait.cause.holder.job); next != end; ++next) {
        if (const auto holder = place_of(next->second, until); holder && holder->until >= wait.started_at) {
          return holder;
        }
      }
    }
    return std::nullopt;
  }

  std::optional<Place> linked(const std::optional<Place>& before, StepLink link,
                              const std::string& resource) {
    if (before && !steps_.empty()) {
      steps_.back().link = link;
      steps_.back().resource = resource;
    }
    return before;
  }

  // CTest's own decisions are not recorded: the cause is taken to be what ended just before the request.
  std::optional<Place> launched_after(std::size_t job, Micros requested) {
    const auto latest = last_ended_by(requested);
    if (const auto again = place_of(job, requested)) {
      return linked(again, StepLink::Retry, "");
    }
    if (const auto needed = readiness_.last_prerequisite(job)) {
      const auto before = place_of(needed->job, std::min(needed->done_at, requested));
      if (before && (!latest || before->until + kLaunchDelay >= latest->until)) {
        return linked(before, StepLink::Prerequisite, "");
      }
    }
    const auto resource = latest ? contested_resource(run_, job, latest->job) : "";
    return linked(latest, resource.empty() ? StepLink::Slot : StepLink::Resource, resource);
  }

  std::optional<Place> step_back(const Place& place) {
    const auto& job = run_.jobs[place.job];
    Micros cursor = place.until;
    Micros requested = job.attempts.empty() ? job.queued_at.value_or(cursor) : job.attempts.back().ended_at;
    if (place.attempt != nullptr) {
      visited_.insert(place.attempt);
      steps_.push_back({place.job, {place.attempt->started_at, place.until}});
      cursor = place.attempt->started_at;
      requested = cursor - place.attempt->queue_time;
    }
    for (auto wait = job.waits.rbegin(); wait != job.waits.rend(); ++wait) {
      if (wait->started_at < requested || wait->started_at >= cursor) {
        continue;
      }
      if (const auto holder = steps_.empty() ? std::nullopt : waited_for(*wait, cursor)) {
        const bool slot = wait->cause.kind == WaitKind::Slot;
        return linked(holder, slot ? StepLink::Slot : StepLink::Resource, wait->cause.resource);
      }
      steps_.push_back({place.job, {wait->started_at, cursor}, &*wait});
      cursor = wait->started_at;
    }
    return launched_after(place.job, std::min(requested, cursor));
  }

  const RunRecord& run_;
  Readiness readiness_;
  std::vector<Place> by_ending_;
  std::unordered_multimap<std::string_view, std::size_t> named_;
  std::unordered_set<const Attempt*> visited_;
  std::vector<PathStep> steps_;
};

}  // namespace

std::vector<PathStep> critical_path(const RunRecord& run) {
  const std::size_t origin = longest_part(run);
  auto path = PathTracer(part_record(run, origin)).trace();
  for (auto& step : path) {
    step.job = job_in_whole(run, origin, step.job);
  }
  return path;
}

Strings critical_job_ids(const RunRecord& run, const std::vector<PathStep>& path) {
  Strings ids;
  std::unordered_set<std::size_t> seen;
  for (const auto& step : path) {
    if (seen.insert(step.job).second) {
      ids.push_back(run.plan.jobs[step.job].id);
    }
  }
  return ids;
}

}  // namespace interlock
