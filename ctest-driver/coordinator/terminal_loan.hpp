#pragma once

#include "coordinator/job_start.hpp"

/// How a job comes to run on the terminal of `interlock debug`.
namespace interlock::terminal_loan {

/// The coordinator asks once the job has its leases. The job's own command follows the folder.
constexpr std::string_view kRequest = "terminal";
enum RequestPart : std::size_t { kVerb, kFolder, kOwnCommand };

/// The reply, which brings the descriptors.
enum ReplyPart : std::size_t { kTraits, kCommand };

/// Asks, and waits for the reply. The job then starts that command, in that process group and with no log.
/// Throws Error if `interlock debug` has gone.
void borrow(Channel& debug, const std::string& name, JobStart& job);

}  // namespace interlock::terminal_loan
