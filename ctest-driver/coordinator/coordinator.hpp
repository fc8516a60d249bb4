#pragma once

#include <string_view>

namespace interlock {

/// The coordinator's first and only message to its warden, and the warden's to the hook: an exit status,
/// and the CMake code for ctest or else an error. The evidence folder and the run's address follow.
enum StartReply : std::size_t { kStartStatus, kStartText, kStartEvidence, kStartAddress };

/// What the coordinator tells `interlock run`.
constexpr std::string_view kRunStarted = "started";  ///< The evidence folder follows; it has the plan
constexpr std::string_view kConsoleLine = "line";    ///< On a wait or a failure that the journal has too
/// The exit status, summary and evidence folder follow, and the ends of the logs that CTest has not shown.
constexpr std::string_view kRunResult = "result";

/// One coordinator serves a run: it plans, takes the leases, writes the evidence and owns the ending. Its
/// warden sends it ctest's process id and the recording's path.
int coordinator_main();

}  // namespace interlock
