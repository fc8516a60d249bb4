#pragma once

#include "platform/process_identity.hpp"
#include "platform/system-win32.hpp"

namespace interlock {

/// The exit code of a process that Interlock killed: STATUS_PROCESS_IS_TERMINATING.
constexpr DWORD kKilledCode = 0xC000010A;

/// Empty if it is gone or out of reach.
Handle open_process(ProcessId process, DWORD access);

/// The process at one end of a pipe, opened for passing handles.
Handle pipe_peer(const Handle& pipe, decltype(&::GetNamedPipeServerProcessId) which);

struct Child {
  ProcessId id = 0;
  Handle process;
  Handle tie;  ///< A job object that kills it on closing
};

/// Starts a program inside these job objects, the outermost first. `tied_to_parent` is left to them.
Child start_in_jobs(const Spawn& request, std::vector<HANDLE> jobs);

/// Takes over what spawn() keeps of a child.
Child take_child(ProcessId child);
/// Lets go of the children that have ended.
void forget_ended_children();

ExitStatus exit_status_of(const Handle& ended);

/// The one string from which the C runtime of a program recovers these arguments.
std::wstring command_line_for(const std::vector<std::string>& arguments);
std::wstring environment_block_for(const std::vector<std::string>& environment);

Handle make_job(DWORD limits, const wchar_t* name = nullptr);

/// The job object of this process's ProcessTree, or null.
HANDLE own_tree_job();
/// The ids of the processes in it.
std::vector<ULONG_PTR> own_tree_members();
std::wstring tree_job_name(const ProcessToken& root);

/// A helper leads a console process group, which holds what it starts. Only its children heed the keyboard.
void lead_console_group();
/// Sends Ctrl-Break to that group, if this process leads one.
void break_own_console_group();

}  // namespace interlock
