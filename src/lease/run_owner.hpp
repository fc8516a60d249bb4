#pragma once

#include <string>

#include "lease/run_lock.hpp"

/// Whose a run is. That is only for display, so it stays out of the ledger, and nothing here throws.
namespace interlock {

/// Each is empty if it is not known.
struct RunOwner {
  std::string user;
  std::string branch;       ///< As the run began
  std::string detached_at;  ///< The commit, if it was on no branch
};

/// Keeps a copy of the checkout's HEAD beside the run's lock, since other users may not be able to read it.
void record_git_head(const RunAddress& run, const fs::path& workspace);

RunOwner owner_of_run(const RunAddress& run);

}  // namespace interlock
