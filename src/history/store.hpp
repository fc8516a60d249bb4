#pragma once

#include <string>

#include "history/history.hpp"
#include "lease/lock_folder.hpp"
#include "plan/priority.hpp"

/// Each project's history, kept in the lock folder so that all of its checkouts share it. No file is ever
/// changed and nothing waits for a lock, so a process that is stopped or killed at any point holds nobody up.
namespace interlock {

struct StoredHistory {
  History history;
  Strings faults;  ///< A sentence for each file or folder that had to be left out
};

StoredHistory read_history(const LockFolder& folder, const std::string& project);

/// Each job's usual time. It never throws: what cannot be read is left out.
Durations recall_durations(const LockFolder& folder, const std::string& project);

/// Adds a finished run. It never throws: if the store cannot be written, the run is forgotten.
void remember_run(const LockFolder& folder, const RunRecord& run);

}  // namespace interlock
