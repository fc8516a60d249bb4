#pragma once

#include <sys/resource.h>

#include <string>

#include "platform/process.hpp"

namespace interlock {

ExitStatus exit_status_from(int wait_status, const rusage& usage);

/// A small file under /proc; empty if it is gone.
std::string read_proc(const std::string& path);

/// The children of every thread of a process.
std::vector<ProcessId> children_of(ProcessId parent);

struct ProcessStat {
  char state = 0;
  ProcessId parent = 0;
  std::string started;
};
std::optional<ProcessStat> stat_of(ProcessId process);

/// A descriptor that keeps naming this process even if its id is reused. Empty if it is gone.
Handle pin_process(ProcessId process);

/// Throws if /proc is missing or is another namespace's, whose ids would name the wrong processes.
void require_own_proc();

}  // namespace interlock
