#include "evidence/delays.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "evidence/failed_beside.hpp"
#include "evidence/readiness.hpp"
#include "evidence/stretches.hpp"

namespace interlock {
namespace {

using DelayKey = std::pair<DelayCause, std::string>;
using HolderKey = std::tuple<std::string, std::string, std::string>;

struct DelayTally {
  std::vector<Stretch> waited;
  std::vector<Stretch> held_back;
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
  std::vector<JobStretch> holding_alone, holding_shared, ready_alone, ready_shared;
};

std::vector<Stretch> times_of(const std::vector<JobStretch>& stretches) {
  std::vector<Stretch> times(stretches.size());
  std::ranges::transform(stretches, times.begin(), &JobStretch::time);
  return times;
}

class DelayFinder {
 public:
  DelayFinder(const RunRecord& run, Micros now) : run_(run), now_(now) {
    for (std::size_t job = 0; job < run.jobs.size(); ++job) {
      if (failure_beside(run.jobs[job])) {
        failed_beside_.insert(run.plan.jobs[job].name);
      }
    }
  }

  std::map<DelayKey, DelayTally> find() && {
    for (std::size_t job = 0; job < run_.jobs.size(); ++job) {
      for (const auto& wait : run_.jobs[job].waits) {
        add_wait(job, wait);
      }
    }
    // With one slot nothing could have overlapped, and merged runs had no slots in common.
    if (run_.plan.scope.slots != 1 && run_.origins.size() == 1) {
      add_held_back();
    }
    return std::move(tallies_);
  }

 private:
  HolderKey own_job(std::size_t job, std::size_t origin) const {
    return {run_.origins[origin].run_id, run_.plan.jobs[job].name, run_.origins[origin].scope.workspace};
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
      culprit = planned.runs_alone.empty() ? culprit : own_job(job, wait.origin);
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

  void blame(const DelayKey& key, const std::vector<JobStretch>& holding,
             const std::vector<JobStretch>& ready) {
    if (holding.empty() || ready.empty()) {
      return;
    }
    const auto lost = Stretches(times_of(holding)).common(Stretches(times_of(ready))).without(slots_full_);
    if (lost.length() == 0) {
      return;
    }
    auto& tally = tallies_[key];
    tally.held_back.insert(tally.held_back.end(), lost.parts().begin(), lost.parts().end());
    for (const auto& waiter : ready) {
      if (lost.overlap(waiter.time) > 0) {
        tally.jobs.insert(waiter.job);
      }
    }
    for (const auto& holder : holding) {
      const auto share = Stretches({holder.time}).common(lost);
      for (const auto& part : share.parts()) {
        tally.culprits[own_job(holder.job, 0)].push_back(part);
      }
    }
  }

  void add_rival(std::size_t job, const std::vector<JobStretch>& attempts, const JobStretch& ready) {
    for (const auto& claim : run_.plan.jobs[job].resources) {
      if (claim.origin != "gate" && !separates_runs(claim.origin)) {
        auto& rivalry = rivalries_[claim.name];
        rivalry.is_project_gate = claim.origin == kProjectGateOrigin;
        auto& holding = claim.mode == "shared" ? rivalry.holding_shared : rivalry.holding_alone;
        holding.insert(holding.end(), attempts.begin(), attempts.end());
        (claim.mode == "shared" ? rivalry.ready_shared : rivalry.ready_alone).push_back(ready);
      }
    }
  }

  // Within a run CTest itself keeps conflicting jobs apart, so they record no wait: they are just launched
  // late.
  void add_held_back() {
    const Readiness readiness(run_);
    std::vector<JobStretch> ready;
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
        in_slot.push_back({attempt.started_at - attempt.queue_time, attempt.ended_at});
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
      blame({cause, ""}, holding, ready);
    }
    for (const auto& [name, rivalry] : rivalries_) {
      const auto key = rivalry.is_project_gate ? DelayKey(DelayCause::AloneInProject, "")
                                               : DelayKey(DelayCause::Resource, name);
      blame(key, rivalry.holding_alone, rivalry.ready_alone);
      blame(key, rivalry.holding_alone, rivalry.ready_shared);
      blame(key, rivalry.holding_shared, rivalry.ready_alone);
    }
  }

  const RunRecord& run_;
  Micros now_;
  std::set<std::string_view> failed_beside_;  ///< Names of jobs
  Stretches slots_full_;
  std::map<std::string_view, Rivalry> rivalries_;
  std::map<DelayKey, DelayTally> tallies_;
};

}  // namespace

std::vector<Delay> delays(const RunRecord& run, Micros now) {
  std::vector<Delay> found;
  for (auto& [key, tally] : DelayFinder(run, now).find()) {
    tally.held_back.insert(tally.held_back.end(), tally.waited.begin(), tally.waited.end());
    Delay delay{key.first, key.second, Stretches(tally.held_back).length(), Stretches(tally.waited).length(),
                tally.jobs.size()};
    for (const auto& [holder, times] : tally.culprits) {
      delay.culprits.push_back(
          {{std::get<0>(holder), std::get<1>(holder), std::get<2>(holder)}, Stretches(times).length()});
    }
    std::ranges::stable_sort(delay.culprits, std::greater(), &Culprit::time);
    found.push_back(std::move(delay));
  }
  std::ranges::stable_sort(found, std::greater(), &Delay::time);
  return found;
}

}  // namespace interlock
