#include "coordinator/terminal_loan.hpp"

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/shell_word.hpp"

namespace interlock::terminal_loan {

void borrow(Channel& debug, const std::string& name, JobStart& job) {
  Spawn& start = job.request;
  Message request{{std::string(kRequest), start.directory}};
  request.parts.insert(request.parts.end(), start.command.begin(), start.command.end());
  debug.send(request);
  auto reply = debug.receive();
  if (!reply || reply->parts.size() <= kCommand) {
    throw Error("interlock debug was interrupted");
  }
  set_variable(start.environment, "INTERLOCK_DEBUG_JOB", name);
  set_variable(start.environment, "INTERLOCK_DEBUG_COMMAND", shell_command(start.command));
  start.command.assign(reply->parts.begin() + kCommand, reply->parts.end());
  start.traits = reply->parts[kTraits];
  start.handles = std::move(reply->handles);
  job.order.attempt.log.clear();
  job.event.log.clear();
}

}  // namespace interlock::terminal_loan
