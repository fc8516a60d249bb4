#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/process.hpp"

/// Looking at processes that need not be our children.
namespace interlock {

/// Names one process until the machine reboots: a reused id or another container's never matches.
using ProcessToken = std::string;

ProcessId own_process();
ProcessId parent_process();

/// Empty if the process is gone.
ProcessToken token_of(ProcessId process);

/// The id within a token, if that very process is still there and in sight.
std::optional<ProcessId> process_named(const ProcessToken& token);

/// Becomes readable when the process has ended. Empty if it already has, or is out of sight.
Handle watch_process(const ProcessToken& token);

/// Whether the process is stopped, as by Ctrl-Z. No answer if it is out of sight.
std::optional<bool> is_stopped(const ProcessToken& token);
bool has_stopped_child(const ProcessToken& token);

/// Whether this process descends from that one.
bool runs_beneath(const ProcessToken& token);

/// A process's arguments, its name first.
std::vector<std::string> command_line_of(ProcessId process);

/// The environment with which a process was started. Windows gives this process's own.
std::vector<std::string> first_environment_of(ProcessId process);

/// Whether the process has nothing to do at this instant. Windows always says so.
bool is_asleep(const ProcessToken& token);

/// The path of the program that a process runs.
std::string program_of(ProcessId process);

/// Writes to a process's standard error where that cannot harm its own output, and without waiting.
void write_to_console_of(const ProcessToken& token, std::string_view text);
/// Whether its standard error is a file or socket to which that cannot write.
bool console_is_out_of_reach(const ProcessToken& token);

/// Prints for a parent that passes our standard output on as its own. On Windows CTest would read that in the
/// console's code page, so there the text goes straight to the parent's standard output.
void print_through_parent(std::string_view text);

/// The paths of the files that a process has open.
std::vector<std::string> open_files_of(ProcessId process);

/// Opens one of those for reading, even if the path has since been given to another file. Empty if it fails.
Handle reopen_file_of(ProcessId process, const std::string& path);

}  // namespace interlock
