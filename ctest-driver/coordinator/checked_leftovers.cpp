#include "coordinator/checked_leftovers.hpp"

#include <algorithm>

#include "plan/effective_claims.hpp"

namespace interlock {
namespace {

constexpr Micros kSampleInterval = kSecond / 2;
// For processes that move on faster than they can be watched.
constexpr Micros kUnwatchedSampleInterval = 100 * kMillisecond;

}  // namespace

CheckedLeftovers::CheckedLeftovers(const Plan& plan, CheckedTests& tests, std::set<std::size_t> unfinished,
                                   Micros patience)
    : plan_(plan),
      tests_(tests),
      unfinished_(std::move(unfinished)),
      patience_ends_(steady_now() + patience) {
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
  for (Claim& claim : claims_) {
    claim.kept = true;  // An unfinished test keeps its gates too
  }
  heartbeat_ = {keepers == keepers_ ? heartbeat_.active_at : refreshed_at_, patience_ends_,
                tokens_in(keepers)};
  keepers_ = std::move(keepers);
  one_ended_ = keepers_.empty() ? Handle() : watch_process(keepers_.front().token);
}

Micros CheckedLeftovers::watch(Poller& poller) const {
  poller.add(one_ended_);
  return refreshed_at_ + (one_ended_ ? kSampleInterval : kUnwatchedSampleInterval);
}

std::vector<ProcessToken> CheckedLeftovers::lasting_keepers() const {
  std::vector<ProcessToken> tokens;
  for (const auto& [step, processes] : tests_.processes()) {
    if (!claims_of(step, false).empty()) {
      std::ranges::copy(tokens_in(processes), std::back_inserter(tokens));
    }
  }
  return tokens;
}

std::vector<EffectiveClaim> CheckedLeftovers::claims_of(std::size_t step, bool is_patient) const {
  std::vector<EffectiveClaim> claims;
  if (step != CheckedTests::kUnknownStep) {
    add_claims(plan_.steps[step], unfinished_.contains(step), is_patient, claims);
  } else if (unfinished_.contains(step)) {
    for (const Step& any : plan_.steps) {
      add_claims(any, true, is_patient, claims);
    }
  }
  return claims;
}

void CheckedLeftovers::add_claims(const Step& test, bool is_unfinished, bool is_patient,
                                  std::vector<EffectiveClaim>& claims) const {
  if (!test.will_run() || (!is_unfinished && test.leftovers == Leftovers::Leave)) {
    return;
  }
  // In any other run, such leftovers would be ended under the whole lease.
  const bool ends_at_once = test.leftovers == Leftovers::EndNow;
  for (const EffectiveClaim& claim : is_unfinished ? test.listed_claims() : test.claims) {
    if (is_unfinished ||
        std::ranges::count(test.job->policy().claims, claim.resource, &Claim::resource) > 0 ||
        (is_patient && (claim.kept || (ends_at_once && may_outlast_check(claim))))) {
      claims.push_back(claim);
      if (plan_.may_be_serial) {
        make_serial(claims.back(), *test.job);
      }
    }
  }
}

}  // namespace interlock
