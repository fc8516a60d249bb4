#pragma once

#include <string>

#include "evidence/run_record.hpp"
#include "lease/lock_folder.hpp"
#include "plan/priority.hpp"

/// How long each project's jobs took on this machine, kept in the lock folder so that a fresh checkout
/// benefits. They only order jobs, so neither function fails: an unreadable file counts as empty.
namespace interlock {

Durations recall_durations(const LockFolder& folder, const std::string& project);
void remember_durations(const LockFolder& folder, const RunRecord& run);

}  // namespace interlock
