#pragma once

#include "base/text.hpp"
#include "lease/lock_folder.hpp"

/// Trials of the mechanisms that runs rely on, each with a real guardian. They take no ticket, so they
/// never wait for a run or delay one. A failure is an exception that says what was seen.
namespace interlock {

/// The ledger takes a record; another process's lock shows as held, and as free once that is killed.
void check_locking(const LockFolder& folder);

/// A guardian finds and ends a process that its job left behind. It makes this process's ProcessTree.
void check_supervision(const LockFolder& folder);

/// Watches a program as `interlock learn` does.
void check_watching();

/// The job of that trial, and with an argument the process that it leaves.
int stray_main(const Strings& arguments);

}  // namespace interlock
