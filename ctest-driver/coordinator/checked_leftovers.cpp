#include "coordinator/checked_leftovers.hpp"

#include <algorithm>

namespace interlock {
namespace {

constexpr Micros kRefreshInterval = kSecond / 2;
// For processes that move on faster than they can be watched.
constexpr Micros kUnwatchedRefreshInterval = 100 * kMillisecond;
// Stands for the step of a process that ran beneath ctest without the test's environment.
constexpr std::size_t kUnknownStep = SIZE_MAX;

}  // namespace

CheckedLeftovers::CheckedLeftovers(const Plan& plan, const CheckedTests& tests,
                                   std::set<std::size_t> unfinished, Micros patience)
    : plan_(plan),
      tests_(tests),
      unfinished_(std::move(unfinished)),
      patience_ends_(steady_now() + patience) {
  search();
  if (!unfinished_.empty()) {
    auto unknown = tests.last_seen_beneath_ctest();
    for (const auto& [step, known] : by_step_) {
      for (const ProcessSample& process : known) {
        std::erase_if(unknown, [&](const ProcessSample& other) { return other.id == process.id; });
      }
    }
    by_step_[kUnknownStep] = std::move(unknown);
  }
  refresh();
}

void CheckedLeftovers::search() {
  for (const auto& [step, ids] : tests_.find_processes()) {
    auto& known = by_step_[step];
    std::vector<ProcessToken> roots = tokens_in(known);
    std::ranges::transform(ids, std::back_inserter(roots), token_of);
    known = sample_trees(roots);
    // One that has ended since may have forked first, so it counts until the next search.
    if (known.empty()) {
      known.push_back({ids.front()});
    }
  }
}

void CheckedLeftovers::refresh() {
  const auto before = by_step_;
  refreshed_at_ = steady_now();
  for (auto& [step, known] : by_step_) {
    known = sample_trees(tokens_in(known));
  }
  if (std::erase_if(by_step_, [](const auto& entry) { return entry.second.empty(); }) > 0) {
    search();
  }
  std::erase_if(by_step_, [&](const auto& entry) {
    return entry.first != kUnknownStep && !unfinished_.contains(entry.first) &&
           claims_of(entry.first).empty();
  });

  heartbeat_ = {by_step_ == before ? heartbeat_.active_at : refreshed_at_, patience_ends_};
  for (const auto& [step, known] : by_step_) {
    std::ranges::copy(tokens_in(known), std::back_inserter(heartbeat_.processes));
  }
  one_ended_ = empty() ? Handle() : watch_process(heartbeat_.processes.front());
}

Micros CheckedLeftovers::watch(Poller& poller) const {
  poller.add(one_ended_);
  return refreshed_at_ + (one_ended_ ? kRefreshInterval : kUnwatchedRefreshInterval);
}

bool CheckedLeftovers::has_running_test() const {
  return std::ranges::any_of(by_step_, [&](const auto& entry) {
    return entry.first == kUnknownStep || unfinished_.contains(entry.first);
  });
}

std::vector<EffectiveClaim> CheckedLeftovers::claims_of(std::size_t step) const {
  const Step& test = plan_.steps[step];
  auto claims = test.leftovers == Leftovers::Leave ? std::vector<EffectiveClaim>() : test.claims;
  std::erase_if(claims, [&](const EffectiveClaim& claim) {
    if (std::ranges::count(test.job->policy().claims, claim.resource, &Claim::resource) > 0) {
      return false;
    }
    // In any other run, these would be ended under the whole lease.
    const bool ends_at_once = test.leftovers == Leftovers::EndNow;
    return refreshed_at_ >= patience_ends_ || !(claim.kept || (ends_at_once && may_outlast_check(claim)));
  });
  return claims;
}

std::vector<EffectiveClaim> CheckedLeftovers::claims() const {
  std::vector<EffectiveClaim> all;
  for (const auto& [step, known] : by_step_) {
    std::ranges::copy(claims_of(step), std::back_inserter(all));
  }
  return as_whole_resources(all);
}

std::vector<ProcessId> CheckedLeftovers::ids() const {
  std::vector<ProcessId> ids;
  for (const auto& [step, known] : by_step_) {
    std::ranges::copy(ids_in(known), std::back_inserter(ids));
  }
  return ids;
}

}  // namespace interlock
