#pragma once

#include "lease/run_lock.hpp"
#include "platform/process.hpp"

namespace interlock {

/// Starts a guardian for the run, and returns once it shares the run lock and its mark on the ledger.
Helper start_guardian(const RunAddress& address, const Handle& ledger_mark);

/// A guardian runs one job at a time as the root of its process tree. It lies outside the tree that CTest
/// kills, and shares the run lock, so the run's leases last until it has ended what it started.
/// It keeps the job's heartbeat, under its own process token.
int guardian_main();

}  // namespace interlock
