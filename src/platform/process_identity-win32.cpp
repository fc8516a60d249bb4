#include "platform/files-win32.hpp"
#include "platform/process_identity.hpp"
//
#include <shellapi.h>
#include <winternl.h>

#include <thread>

#include "platform/process-win32.hpp"
#include "platform/security-win32.hpp"

namespace interlock {
namespace {

constexpr DWORD kLook = PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE;
constexpr DWORD kLookInside = PROCESS_QUERY_INFORMATION | PROCESS_VM_READ | PROCESS_DUP_HANDLE;

// Zero if the process is out of reach.
std::uint64_t start_time_of(HANDLE process) {
  FILETIME started{};
  FILETIME unused{};
  ::GetProcessTimes(process, &started, &unused, &unused, &unused);
  return (std::uint64_t{started.dwHighDateTime} << 32U) | started.dwLowDateTime;
}

ProcessToken token_for(ProcessId id, const Handle& process) {
  return process ? std::to_string(id) + ":" + std::to_string(start_time_of(raw(process))) : "";
}

// Empty unless that very process is still running.
Handle open_named(const ProcessToken& token, DWORD access) {
  const ProcessId id = std::strtoll(token.c_str(), nullptr, 10);
  Handle process = open_process(id, access | kLook);
  return process && token_for(id, process) == token && !is_signalled(raw(process)) ? std::move(process)
                                                                                   : Handle();
}

PROCESS_BASIC_INFORMATION basics_of(HANDLE process) {
  PROCESS_BASIC_INFORMATION basics{};
  ::NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, nullptr);
  return basics;
}

// All zero if it cannot be read.
RTL_USER_PROCESS_PARAMETERS parameters_of(const Handle& process) {
  PEB block{};
  RTL_USER_PROCESS_PARAMETERS parameters{};
  ::ReadProcessMemory(raw(process), basics_of(raw(process)).PebBaseAddress, &block, sizeof block, nullptr);
  ::ReadProcessMemory(raw(process), block.ProcessParameters, &parameters, sizeof parameters, nullptr);
  return parameters;
}

// Empty if it has none.
Handle standard_stream_of(const ProcessToken& token, std::size_t number) {
  constexpr std::size_t kFirstStream = 2;  // After the console and its flags
  const Handle process = open_named(token, kLookInside);
  return copy_from(raw(process), parameters_of(process).Reserved2[kFirstStream + number]);
}

// A console would take bytes to be in its own code page.
void write_text(const Handle& stream, std::string_view text) {
  if (DWORD unused = 0; ::GetConsoleMode(raw(stream), &unused)) {
    const std::wstring wide = widen(text);
    ::WriteConsoleW(raw(stream), wide.data(), static_cast<DWORD>(wide.size()), &unused, nullptr);
    return;
  }
  while (!text.empty()) {
    text.remove_prefix(write_some(stream, text));
  }
}

// Handles are small multiples of four, so each is tried. Listing those of the whole system instead is slow,
// and can crash Wine's server. Wine gives no count, but leaves no long gaps.
std::vector<Handle> copy_handles_of(const Handle& process) {
  constexpr ULONG_PTR kStep = 4;
  constexpr ULONG_PTR kLongGap = 256 * kStep;
  constexpr ULONG_PTR kHighest = 65536 * kStep;
  DWORD count = 0;
  ::GetProcessHandleCount(raw(process), &count);
  std::vector<Handle> copies;
  for (ULONG_PTR value = kStep, last = 0;
       value <= kHighest && (copies.size() < count || value - last < kLongGap); value += kStep) {
    // Some kinds of handle cannot be copied, but they count.
    Handle copy = copy_from(raw(process), reinterpret_cast<HANDLE>(value));
    if (copy || ::GetLastError() == ERROR_NOT_SUPPORTED) {
      copies.push_back(std::move(copy));
      last = value;
    }
  }
  return copies;
}

}  // namespace

ProcessId own_process() {
  return ::GetCurrentProcessId();
}

// Windows goes on naming a parent that has ended, whose id a younger process may have.
ProcessId parent_process() {
  const auto parent = static_cast<ProcessId>(basics_of(::GetCurrentProcess()).InheritedFromUniqueProcessId);
  return start_time_of(raw(open_process(parent, kLook))) <= start_time_of(::GetCurrentProcess()) ? parent : 0;
}

ProcessToken token_of(ProcessId process) {
  return token_for(process, open_process(process, kLook));
}

std::optional<ProcessId> process_named(const ProcessToken& token) {
  const Handle process = open_named(token, 0);
  return process ? std::optional<ProcessId>(::GetProcessId(raw(process))) : std::nullopt;
}

Handle watch_process(const ProcessToken& token) {
  return open_named(token, 0);
}

// There is no Ctrl-Z.
std::optional<bool> is_stopped(const ProcessToken& token) {
  return process_named(token) ? std::optional(false) : std::nullopt;
}

bool is_asleep(const ProcessToken& /*token*/) {
  return true;
}

std::vector<std::string> first_environment_of(ProcessId /*process*/) {
  return own_environment();
}

bool has_stopped_child(const ProcessToken& /*token*/) {
  return false;
}

// A chain of parents breaks when one of them ends, but a ProcessTree's job object does not.
bool runs_beneath(const ProcessToken& token) {
  const Handle job = owned(::OpenJobObjectW(JOB_OBJECT_QUERY, FALSE, tree_job_name(token).c_str()));
  BOOL inside = FALSE;
  return job && ::IsProcessInJob(::GetCurrentProcess(), raw(job), &inside) && inside;
}

std::vector<std::string> command_line_of(ProcessId process) {
  const Handle inside = opened(::OpenProcess(kLookInside, FALSE, static_cast<DWORD>(process)),
                               "cannot read the command line of a process");
  const UNICODE_STRING place = parameters_of(inside).CommandLine;
  std::wstring line(place.Length / sizeof(wchar_t), L'\0');
  int count = 0;
  wchar_t** words = nullptr;
  if (line.empty() || !::ReadProcessMemory(raw(inside), place.Buffer, line.data(), place.Length, nullptr) ||
      (words = ::CommandLineToArgvW(line.c_str(), &count)) == nullptr) {
    throw_last_error("cannot read the command line of a process");
  }
  const LocalMemory memory(words, &::LocalFree);
  std::vector<std::string> arguments;
  for (const wchar_t* word : std::span(words, static_cast<std::size_t>(count))) {
    arguments.push_back(narrow(word));
  }
  return arguments;
}

std::string program_of(ProcessId process) {
  const Handle looked_at = open_process(process, kLook);
  std::wstring path(kLongestPath, L'\0');
  DWORD size = kLongestPath;
  if (!::QueryFullProcessImageNameW(raw(looked_at), 0, path.data(), &size)) {
    throw_last_error("cannot find the program of a process");
  }
  return std::filesystem::path(path.substr(0, size)).generic_string();
}

std::vector<std::string> open_files_of(ProcessId process) {
  const Handle inside = opened(::OpenProcess(kLookInside, FALSE, static_cast<DWORD>(process)),
                               "cannot list the files of a process");
  std::vector<std::string> paths;
  for (const Handle& file : copy_handles_of(inside)) {
    // Asking a pipe for its name can wait for ever.
    if (::GetFileType(raw(file)) == FILE_TYPE_DISK) {
      paths.push_back(narrow(path_of(file).native()));
    }
  }
  return paths;
}

// A file that is open without FILE_SHARE_DELETE, as C++ streams open them, keeps its name.
Handle reopen_file_of(ProcessId /*process*/, const std::string& path) {
  return open_file(widen(path), GENERIC_READ, kShareAll, OPEN_EXISTING);
}

void write_to_console_of(const ProcessToken& token, std::string_view text) {
  if (Handle stream = standard_stream_of(token, 2)) {
    // The write waits if the pipe is full, or while text is selected in the console.
    std::thread([to = std::move(stream), line = std::string(text)] { write_text(to, line); }).detach();
  }
}

void print_through_parent(std::string_view text) {
  write_text(standard_stream_of(token_of(parent_process()), 1), text);
}

// A copy of a handle shares its place in the file.
bool console_is_out_of_reach(const ProcessToken& /*token*/) {
  return false;
}

}  // namespace interlock
