#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lease/lease_client.hpp"
#include "lease/run_owner.hpp"
#include "platform/process.hpp"

namespace interlock {

/// What can be told from outside about a ticket's processes. It is only for display.
enum class Activity {
  Running,
  Stopped,     ///< As by Ctrl-Z or a debugger
  OutOfSight,  ///< In another container, or hidden from this user
  RunDied      ///< Its supervisors are gone, and survivors keep the lease
};

struct SurveyedTicket {
  Ticket ticket;
  RunEntry run;
  Micros age = 0;  ///< Since its grant, or for a waiter since its arrival
  Activity activity = Activity::OutOfSight;
  std::optional<ProcessId> process;  ///< The one that the user started, if it is in sight
  /// Set for a waiter that has something in its way.
  std::optional<Blockage> blockage;
  std::vector<ProcessId> survivors;  ///< Of its run, if that died
  std::vector<ProcessId> leftovers;  ///< If it is a hold for them
  RunOwner owner;
};

/// The tickets of a lock folder at one moment, without those that the next run would clear.
struct Survey {
  std::vector<SurveyedTicket> holders;  ///< Oldest first
  std::vector<SurveyedTicket> waiters;  ///< In serving order, then those that are being passed over
};

/// Takes no ticket and clears nothing. A process that has a RunLock in the folder must not call it.
Survey survey_leases(const LockFolder& folder);

}  // namespace interlock
