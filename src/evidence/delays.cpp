#include "evidence/delays.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "evidence/failed_beside.hpp"
#include "evidence/parts.hpp"
#include "evidence/readiness.hpp"
#include "evidence/sandboxes.hpp"

namespace interlock {
namespace {

using DelayKey = std::pair<DelayCause, std::string>;
using HolderKey = std::tuple<std::string, std::string, std::string>;

struct DelayTally {
  std::vector<Stretch> waited;
  std::vector<Stretch> lost;  ///< While jobs were held back
  std::vector<HeldBack> held_back;
  std::set<std::size_t> jobs;
  std::map<HolderKey, std::vector<Stretch>> culprits;
};

struct JobStretch {
  std::size_t job = 0;
  Stretch time;
};

// Who held a resource and who was ready to, apart by whether they share it.
struct Rivalry {
  bool is_project_gate = false;
  std::vector<JobStretch> holding, holding_alone, ready_alone, ready_shared;
};

std::vector<Stretch> times_of(const std::vector<JobStretch>& stretches) {
  std::vector<Stretch> times(stretches.size());
  std::ranges::transform(stretches, times.begin(), &JobStretch::time);
  return times;
}

Holder holder_from(const HolderKey& key) {
  return {std::get<0>(key), std::get<1>(key), std::get<2>(key)};
}

// Who held a resource when, in logarithmic time: each of thousands of jobs may be behind all the others.
class Holders {
 public:
  explicit Holders(std::vector<JobStretch> holding) {
    std::ranges::sort(holding, {}, [](const JobStretch& hold) { return hold.time.from; });
    for (const auto& hold : holding) {
      starts_.push_back(hold.time.from);
      ends_.push_back(hold.time.to);
      lasting_.push_back(lasting_.empty() || hold.time.to > lasting_.back().time.to ? hold : lasting_.back());
    }
    std::ranges::sort(ends_);
  }

  // Some job must have held it just before the instant.
  std::size_t last_before(Micros instant) const { return lasting_.at(begun_before(instant) - 1).job; }

  std::size_t count_within(Stretch time) const {
    return begun_before(time.to) -
           static_cast<std::size_t>(std::ranges::upper_bound(ends_, time.from) - ends_.begin());
  }

 private:
  std::size_t begun_before(Micros instant) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(starts_, instant) - starts_.begin());
  }

  std::vector<Micros> starts_;
  std::vector<Micros> ends_;
  std::vector<JobStretch> lasting_;  ///< Of the first n to start, the one that ends last
};

// It looks at one part.
class DelayFinder {
 public:
  DelayFinder(const RunRecord& run, Micros now, const std::set<std::string_view>& failed_beside)
      : run_(run), now_(now), failed_beside_(failed_beside) {}

  std::map<DelayKey, DelayTally> find() && {
    for (std::size_t job = 0; job < run_.jobs.size(); ++job) {
      for (const auto& wait : run_.jobs[job].waits) {
        add_wait(job, wait);
      }
    }
    // With one slot nothing could have overlapped.
    if (run_.plan.scope.slots != 1) {
      add_held_back();
    }
    return std::move(tallies_);
  }

 private:
  HolderKey own_job(std::size_t job) const {
    return {run_.plan.run_id, run_.plan.jobs[job].name, run_.plan.scope.workspace};
  }

  std::string gate_of(std::size_t job) const {
    const auto& claims = run_.plan.jobs[job].resources;
    const auto gate = std::ranges::find(claims, "gate", &PlannedClaim::origin);
    return gate == claims.end() ? "" : gate->name;
  }

  // A job that failed beside others has shown that it is not safe there, in any checkout.
  DelayCause declared_cause(std::string_view job) const {
    return failed_beside_.contains(job) ? DelayCause::RunsAlone : DelayCause::MissingParallelSafe;
  }

  DelayCause alone_cause(const PlannedJob& job) const {
    return job.runs_alone == "declared" ? declared_cause(job.name) : DelayCause::RunsAlone;
  }

  void add_wait(std::size_t job, const Wait& wait) {
    const auto& planned = run_.plan.jobs[job];
    const auto& cause = wait.cause;
    const auto claim = std::ranges::find(planned.resources, cause.resource, &PlannedClaim::name);
    const std::string origin = claim == planned.resources.end() ? "" : claim->origin;
    DelayKey key{DelayCause::Resource, cause.resource};
    HolderKey culprit{cause.holder.run_id, cause.holder.job, cause.holder.workspace};
    if (cause.kind == WaitKind::Slot) {
      key = {DelayCause::Slots, ""};
    } else if (origin == "gate" && cause.holder_lacks_parallel_safe) {
      key = {declared_cause(cause.holder.job), ""};
    } else if (origin == "gate") {
      key = {alone_cause(planned), ""};
      culprit = planned.runs_alone.empty() ? culprit : own_job(job);
    } else if (origin == kProjectGateOrigin) {
      key = {DelayCause::AloneInProject, ""};
    } else if (separates_runs(origin)) {
      key = {DelayCause::SameProject, ""};
    }
    auto& tally = tallies_[key];
    tally.waited.push_back({wait.started_at, wait.ended_at.value_or(now_)});
    tally.jobs.insert(job);
    if (!std::get<1>(culprit).empty()) {
      tally.culprits[culprit].push_back(tally.waited.back());
    }
  }

  // An empty `resource` stands for the gate of a holder that ran alone.
  void blame(const DelayKey& key, std::string_view resource, const std::vector<JobStretch>& holding,
             const std::vector<JobStretch>& ready) {
    if (holding.empty() || ready.empty()) {
      return;
    }
    const auto lost = Stretches(times_of(holding)).common(Stretches(times_of(ready))).without(slots_full_);
    if (lost.length() == 0) {
      return;
    }
    auto& tally = tallies_[key];
    tally.lost.insert(tally.lost.end(), lost.parts().begin(), lost.parts().end());
    const Holders holders(holding);
    for (const auto& waiter : ready) {
      if (const Micros length = lost.overlap(waiter.time); length > 0) {
        const Stretch time = lost.trimmed(waiter.time);
        const std::size_t holder = holders.last_before(time.to);
        tally.jobs.insert(waiter.job);
        tally.held_back.push_back({.job = waiter.job,
                                   .resource = resource.empty() ? gate_of(holder) : std::string(resource),
                                   .time = time,
                                   .length = length,
                                   .holder = holder_from(own_job(holder)),
                                   .others = holders.count_within(time) - 1});
      }
    }
    for (const auto& holder : holding) {
      const auto share = Stretches({holder.time}).common(lost);
      for (const auto& part : share.parts()) {
        tally.culprits[own_job(holder.job)].push_back(part);
      }
    }
  }

  void add_rival(std::size_t job, const std::vector<JobStretch>& attempts, const JobStretch& ready) {
    for (const auto& claim : run_.plan.jobs[job].resources) {
      if (claim.origin != "gate" && !separates_runs(claim.origin)) {
        auto& rivalry = rivalries_[{claim.name, sandbox_of_claim(run_.jobs[job], claim)}];
        rivalry.is_project_gate = claim.origin == kProjectGateOrigin;
        std::ranges::copy(attempts, std::back_inserter(rivalry.holding));
        if (claim.mode != "shared") {
          std::ranges::copy(attempts, std::back_inserter(rivalry.holding_alone));
        }
        (claim.mode == "shared" ? rivalry.ready_shared : rivalry.ready_alone).push_back(ready);
      }
    }
  }

  // Within a run CTest itself keeps conflicting jobs apart, so they record no wait: they are just launched
  // late.
  void add_held_back() {
    const Readiness readiness(run_);
    std::vector<JobStretch> ready;
    const bool waits_take_slots = run_.plan.scope.caller != "interlock run";
    std::vector<Stretch> in_slot;
    std::map<DelayCause, std::vector<JobStretch>> alone;
    for (std::size_t job = 0; job < run_.jobs.size(); ++job) {
      const auto& planned = run_.plan.jobs[job];
      const auto queued_at = run_.jobs[job].queued_at;
      if (!queued_at || is_service(planned)) {
        continue;
      }
      const auto needed = readiness.last_prerequisite(job);
      ready.push_back({job, {needed ? needed->done_at : run_.plan.started_at, *queued_at}});
      std::vector<JobStretch> attempts;
      for (const auto& attempt : run_.jobs[job].attempts) {
        attempts.push_back({job, {attempt.started_at, attempt.ended_at}});
        in_slot.push_back(
            {attempt.started_at - (waits_take_slots ? attempt.queue_time : 0), attempt.ended_at});
        if (!planned.runs_alone.empty()) {
          alone[alone_cause(planned)].push_back(attempts.back());
        }
      }
      add_rival(job, attempts, ready.back());
    }
    if (run_.plan.scope.slots > 1) {
      slots_full_ = Stretches::covered(in_slot, run_.plan.scope.slots);
    }
    for (const auto& [cause, holding] : alone) {
      blame({cause, ""}, "", holding, ready);
    }
    for (const auto& [resource, rivalry] : rivalries_) {
      const std::string_view name = resource.first;
      const auto key = rivalry.is_project_gate ? DelayKey(DelayCause::AloneInProject, "")
                                               : DelayKey(DelayCause::Resource, name);
      blame(key, name, rivalry.holding, rivalry.ready_alone);
      blame(key, name, rivalry.holding_alone, rivalry.ready_shared);
    }
  }

  const RunRecord& run_;
  Micros now_;
  const std::set<std::string_view>& failed_beside_;  ///< Names of jobs
  Stretches slots_full_;
  std::map<std::pair<std::string_view, std::size_t>, Rivalry> rivalries_;  ///< By resource and sandbox
  std::map<DelayKey, DelayTally> tallies_;
};

Delay delay_from(const RunRecord& run, std::size_t origin, const DelayKey& key, DelayTally tally) {
  tally.lost.insert(tally.lost.end(), tally.waited.begin(), tally.waited.end());
  Delay delay{.cause = key.first,
              .resource = key.second,
              .time = Stretches(tally.lost).length(),
              .waited = Stretches(tally.waited).length(),
              .jobs = tally.jobs.size(),
              .held_back = std::move(tally.held_back),
              .origin = origin};
  delay.is_learned = std::ranges::any_of(tally.jobs, [&](std::size_t job) {
    const auto& claims = run.plan.jobs[job].resources;
    const auto claim = std::ranges::find(claims, delay.resource, &PlannedClaim::name);
    return claim != claims.end() && claim->origin == kLearnedOrigin;
  });
  for (const auto& [holder, times] : tally.culprits) {
    delay.culprits.push_back({holder_from(holder), Stretches(times).length()});
  }
  std::ranges::stable_sort(delay.culprits, std::greater(), &Culprit::time);
  for (auto& held : delay.held_back) {
    held.job = job_in_whole(run, origin, held.job);
    held.origin = origin;
  }
  return delay;
}

}  // namespace

std::vector<Delay> delays(const RunRecord& run, Micros now) {
  std::set<std::string_view> failed_beside;
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    if (failure_beside(run.jobs[job])) {
      failed_beside.insert(run.plan.jobs[job].name);
    }
  }
  std::vector<Delay> found;
  for (std::size_t origin = 0; origin < run.origins.size(); ++origin) {
    for (auto& [key, tally] : DelayFinder(part_record(run, origin), now, failed_beside).find()) {
      found.push_back(delay_from(run, origin, key, std::move(tally)));
    }
  }
  std::ranges::stable_sort(found, std::greater(), &Delay::time);
  return found;
}

std::map<std::size_t, std::vector<HeldBack>> held_back_by_job(const std::vector<Delay>& found) {
  std::map<std::size_t, std::vector<HeldBack>> by_job;
  for (const auto& delay : found) {
    for (const auto& held : delay.held_back) {
      by_job[held.job].push_back(held);
    }
  }
  return by_job;
}

}  // namespace interlock
