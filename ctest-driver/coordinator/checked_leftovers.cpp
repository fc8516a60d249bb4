#include "coordinator/checked_leftovers.hpp"

#include <algorithm>

#include "plan/effective_claims.hpp"

namespace interlock {
namespace {

constexpr Micros kSampleInterval = kSecond / 2;
// For processes that move on faster than they can be watched.
constexpr Micros kUnwatchedSampleInterval = 100 * kMillisecond;

}  // namespace

CheckedLeftovers::CheckedLeftovers(const Plan& plan, CheckedTests& tests, Micros patience)
    : plan_(plan), tests_(tests), patience_ends_(steady_now() + patience) {
  tests_.search();
  refresh();
}

void CheckedLeftovers::refresh() {
  refreshed_at_ = steady_now();
  if (tests_.follow()) {
    tests_.search();
  }
  std::vector<EffectiveClaim> claims;
  std::vector<ProcessSample> keepers;
  for (const auto& [step, processes] : tests_.processes()) {
    if (const auto kept = claims_of(step, refreshed_at_ < patience_ends_); !kept.empty()) {
      claims.insert(claims.end(), kept.begin(), kept.end());
      keepers.insert(keepers.end(), processes.begin(), processes.end());
    }
  }
  claims_ = as_whole_resources(claims);
  heartbeat_ = {keepers == keepers_ ? heartbeat_.active_at : refreshed_at_, patience_ends_,
                tokens_in(keepers)};
  keepers_ = std::move(keepers);
  one_ended_ = keepers_.empty() ? Handle() : watch_process(keepers_.front().token);
}

Micros CheckedLeftovers::watch(Poller& poller) const {
  poller.add(one_ended_);
  return refreshed_at_ + (one_ended_ ? kSampleInterval : kUnwatchedSampleInterval);
}

std::vector<ProcessToken> CheckedLeftovers::on_interlock_claims() const {
  std::vector<ProcessToken> tokens;
  for (const auto& [step, processes] : tests_.processes()) {
    if (!claims_of(step, false).empty()) {
      std::ranges::copy(tokens_in(processes), std::back_inserter(tokens));
    }
  }
  return tokens;
}

std::vector<EffectiveClaim> CheckedLeftovers::claims_of(std::size_t step, bool is_patient) const {
  if (step == CheckedTests::kUnknownStep || plan_.steps[step].leftovers == Leftovers::Leave) {
    return {};
  }
  const Step& test = plan_.steps[step];
  // In any other run, such leftovers would be ended under the whole lease.
  const bool ends_at_once = test.leftovers == Leftovers::EndNow;
  std::vector<EffectiveClaim> claims;
  for (const EffectiveClaim& claim : test.claims) {
    if (std::ranges::count(test.job->policy().claims, claim.resource, &Claim::resource) > 0 ||
        (is_patient && (claim.kept || (ends_at_once && may_outlast_check(claim))))) {
      claims.push_back(claim);
      if (plan_.may_be_serial) {
        make_serial(claims.back(), *test.job);
      }
    }
  }
  return claims;
}

}  // namespace interlock
