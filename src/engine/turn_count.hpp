#pragma once

#include <optional>
#include <vector>

#include "plan/effective_claims.hpp"

namespace interlock {

/// Counts the jobs for which a serial run has yet to take its turn with the project's other runs.
class TurnCount {
 public:
  TurnCount(const Plan& plan, bool takes_turns) : plan_(plan), is_left_(plan.steps.size()) {
    for (std::size_t job = 0; takes_turns && job < is_left_.size(); ++job) {
      is_left_[job] = turn_claim_of(plan.steps[job]).has_value();
      left_ += is_left_[job] ? 1 : 0;
    }
  }

  /// None for a retry or a later round, since nobody knows how many of those there will be.
  std::optional<Turn> turn_for(std::size_t job, bool is_patient) const {
    const auto claim = is_left_[job] ? turn_claim_of(plan_.steps[job]) : std::nullopt;
    return claim ? std::optional(Turn{*claim, left_, is_patient}) : std::nullopt;
  }

  /// The job has started, or never will.
  void remove(std::size_t job) {
    left_ -= is_left_[job] ? 1 : 0;
    is_left_[job] = false;
  }

 private:
  const Plan& plan_;
  std::vector<bool> is_left_;
  std::uint64_t left_ = 0;
};

}  // namespace interlock
