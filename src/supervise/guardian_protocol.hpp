#pragma once

#include <string_view>

#include "supervise/attempt.hpp"
#include "supervise/verdict.hpp"

/// The messages between a guardian and the coordinator, or `interlock exec`, that started it.
namespace interlock {

namespace guard {

// To the guardian, after the run's address. A closed channel means kStop, and then exit.
constexpr std::string_view kRun = "run";
constexpr std::string_view kStop = "stop";  ///< End the job, or what it left
constexpr std::string_view kStopInterrupted = "stop-interrupted";

// From the guardian.
constexpr std::string_view kReady = "ready";  ///< First the guardian itself, later a service
constexpr std::string_view kEnded = "ended";
constexpr std::string_view kClear = "clear";  ///< After a report with leftovers: they are gone

}  // namespace guard

enum class LeftoverOrder { EndNow, KeepUntilStop, Leave };

struct GuardianOrder {
  AttemptRules attempt;
  VerdictRules verdict;
  LeftoverOrder leftovers = LeftoverOrder::EndNow;
  std::optional<WatchOrder> watch;
  bool sandbox_is_new = false;
  bool reports_misses_of_a_pass = false;

  /// The guardian has to see what the job sees, and so cannot take another.
  bool moves_guardian_into(const std::shared_ptr<const Sandbox>& sandbox) const { return watch && sandbox; }
};

/// The worst that was tried in vain in a job's private network while it ran.
enum class NetworkMiss { None, ClosedPort, Outside };

struct GuardianReport {
  AttemptResult result;
  Verdict verdict;                       ///< Meaningful if the program exited by itself
  NetworkMiss miss = NetworkMiss::None;  ///< Of a pass, only if the order asks
};

Message encode_order(const GuardianOrder& order, Spawn request);
std::pair<GuardianOrder, Spawn> decode_order(Message message);

Message encode_report(const GuardianReport& report);
GuardianReport decode_report(const Message& message);

}  // namespace interlock
