#pragma once

#include <map>
#include <string>
#include <vector>

#include "lease/board.hpp"
#include "model/planned_run.hpp"

namespace interlock {

/// A resource's name on the board, where each checkout has workspace resources of its own.
std::string board_name(const std::string& resource, const std::string& workspace_identity);

/// Translates a plan into what its run puts on the board.
class LeaseTerms {
 public:
  LeaseTerms(const PlannedRun& run, std::string run_id);

  /// The pools that the run claims, and its needs if it will hold leases across jobs.
  RunEntry entry(const std::string& process) const;

  /// Its claims are the step's, in the same order.
  Ticket ticket_for(const Step& step) const;

  /// What changes in the run's needs now that the step will not ask again.
  Needs retire(const Step& step);

  /// Takes in a spec that a job generated, and returns the pools for the board.
  Pools adopt_spec(const Pools& spec);

  const Resources& resources() const { return resources_; }

 private:
  std::string name_on_board(const EffectiveClaim& claim) const;
  Claim need_on_board(const Step& step, const EffectiveClaim& claim) const;
  Pools claimed_pools() const;

  const PlannedRun& run_;
  std::string run_id_;
  std::string workspace_;
  Resources resources_;
  /// For each resource, each distinct need and how many unfinished jobs have it.
  std::map<std::string, std::vector<std::pair<Claim, std::size_t>>> needs_;
};

}  // namespace interlock
