#pragma once

#include "cli/tree_choice.hpp"
#include "evidence/run_record.hpp"

/// The serial runs that `interlock learn` makes.
namespace interlock {

struct LearningRun {
  std::optional<RunRecord> record;
  /// Why the tests did not all run as in a serial run; empty if they did.
  std::string why_incomplete;
  int status = 0;  ///< For the command, if it is incomplete
};

/// Runs the plan one test at a time. With `footprints`, they are watched.
LearningRun run_serially(const TreeChoice& choice, const BuildTree& tree, const PlannedRun& plan,
                         const std::string& footprints = {});

/// Runs the candidates once more, each in a private network. The file gives one to those that pass without
/// trying to leave it, and no longer to the others. Where none can be made, nothing runs.
LearningRun try_private_networks(TreeChoice choice, const BuildTree& tree,
                                 const std::set<std::string>& candidates, ClaimsFile& file);

}  // namespace interlock
