#include "platform/process-win32.hpp"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>

#include "platform/pipe-win32.hpp"

namespace interlock {
namespace {

// The open handle keeps a child's id from being reused, as an uncollected child does on POSIX.
struct Children {
  std::mutex mutex;
  std::map<ProcessId, Child> by_id;
};

Children& children() {
  static Children all;
  return all;
}

void end_child(ProcessId child, DWORD code) {
  const std::scoped_lock lock(children().mutex);
  if (const auto found = children().by_id.find(child); found != children().by_id.end()) {
    ::TerminateProcess(raw(found->second.process), code);
  }
}

bool is_own_pipe(const Handle& handle) {
  std::vector<DWORD> space(MAX_PATH);
  auto* name = reinterpret_cast<FILE_NAME_INFO*>(space.data());
  return ::GetFileType(raw(handle)) == FILE_TYPE_PIPE &&
         ::GetFileInformationByHandleEx(raw(handle), FileNameInfo, name, MAX_PATH * sizeof(DWORD)) &&
         narrow({name->FileName, name->FileNameLength / sizeof(wchar_t)}).find(kPipePrefix) == 1;
}

}  // namespace

Handle open_process(ProcessId process, DWORD access) {
  return owned(::OpenProcess(access, FALSE, static_cast<DWORD>(process)));
}

void raise_descriptor_limit() {}  // Handles have no such limit

ProcessId spawn(const Spawn& request) {
  // The tie is on the child alone: what it starts breaks away.
  Handle tie = request.tied_to_parent
                   ? make_job(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK |
                              JOB_OBJECT_LIMIT_BREAKAWAY_OK)
                   : Handle();
  std::vector jobs{own_tree_job(), raw(tie)};
  std::erase(jobs, nullptr);
  Child child = start_in_jobs(request, jobs);
  child.tie = std::move(tie);
  const ProcessId id = child.id;
  const std::scoped_lock lock(children().mutex);
  children().by_id[id] = std::move(child);
  return id;
}

Child take_child(ProcessId child) {
  const std::scoped_lock lock(children().mutex);
  auto found = children().by_id.extract(child);
  if (!found) {
    throw std::system_error(std::make_error_code(std::errc::no_child_process), "cannot wait for a process");
  }
  return std::move(found.mapped());
}

void forget_ended_children() {
  const std::scoped_lock lock(children().mutex);
  std::erase_if(children().by_id, [](const auto& child) { return is_signalled(raw(child.second.process)); });
}

ExitStatus exit_status_of(const Handle& ended) {
  DWORD code = 0;
  if (!::GetExitCodeProcess(raw(ended), &code)) {
    throw_last_error("cannot read the exit code of a process");
  }
  // These are the codes that CTest takes for an exception.
  const bool exception = (code & 0xF0000000) == 0xC0000000;
  const int signal = code == STATUS_CONTROL_C_EXIT ? SIGINT : static_cast<int>(code);
  return {.code = exception ? 0 : static_cast<int>(code), .signal = exception ? signal : 0};
}

ExitStatus wait_for_child(ProcessId child) {
  const Child waited = take_child(child);
  ::WaitForSingleObject(raw(waited.process), INFINITE);
  return exit_status_of(waited.process);
}

// One process cannot be sent a signal, so it is ended as an unhandled Ctrl-C would end it.
void send_signal(ProcessId child, int /*signal*/) {
  end_child(child, STATUS_CONTROL_C_EXIT);
}

void kill_child(ProcessId child) {
  end_child(child, kKilledCode);
}

// The channel travels as the helper's standard input.
Helper start_helper(const std::string& role) {
  const auto [ours, theirs] = Channel::pair();
  Spawn request{.command = {own_program(), role}, .environment = own_environment()};
  request.handles.push_back({0, duplicate(theirs.handle())});
  const ProcessId id = spawn(request);
  return {id, Channel(duplicate(ours.handle()), open_process(id, PROCESS_DUP_HANDLE))};
}

Channel helper_channel() {
  Handle pipe = copy_from(::GetCurrentProcess(), ::GetStdHandle(STD_INPUT_HANDLE));
  if (!is_own_pipe(pipe) || std::freopen("NUL", "rb", stdin) == nullptr) {
    throw std::system_error(std::make_error_code(std::errc::bad_file_descriptor),
                            "only Interlock itself starts this command");
  }
  lead_console_group();
  Handle parent = pipe_peer(pipe, ::GetNamedPipeServerProcessId);
  // On a timeout, CTest ends every process whose parent had the test's id. So no test may get the id of our
  // parent once that has ended, and an open handle keeps it from being reused.
  static const Handle reserved_id = copy_from(::GetCurrentProcess(), raw(parent));
  return Channel(std::move(pipe), std::move(parent));
}

std::string own_program() {
  std::wstring path(kLongestPath, L'\0');
  path.resize(::GetModuleFileNameW(nullptr, path.data(), kLongestPath));
  return std::filesystem::path(path).generic_string();
}

std::vector<std::string> own_environment() {
  const std::unique_ptr<wchar_t, decltype(&::FreeEnvironmentStringsW)> block(::GetEnvironmentStringsW(),
                                                                             &::FreeEnvironmentStringsW);
  std::vector<std::string> variables;
  for (const wchar_t* entry = block.get(); *entry != L'\0'; entry += std::wcslen(entry) + 1) {
    variables.push_back(narrow(entry));
  }
  return variables;
}

// The manifest makes UTF-8 the code page, for these arguments and for libraries that take narrow paths.
std::vector<std::string> own_arguments(int count, char** values) {
  if (::GetACP() != CP_UTF8) {
    throw std::system_error(std::make_error_code(std::errc::function_not_supported),
                            "Windows 10 version 1903 or later is needed, for UTF-8 paths");
  }
  for (std::FILE* stream : {stdin, stdout, stderr}) {
    ::_setmode(::_fileno(stream), _O_BINARY);
  }
  return {values + std::min(count, 1), values + count};
}

std::optional<std::string> find_on_path(const std::string& name, BatchFiles batch_files) {
  const wchar_t* path = ::_wgetenv(L"PATH");
  std::vector<std::string> suffixes{".com", ".exe"};
  if (name.find('.') != std::string::npos) {
    suffixes.emplace_back();
  }
  if (batch_files == BatchFiles::SuffixOptional) {
    suffixes.insert(suffixes.end(), {".bat", ".cmd"});
  }
  for (std::wstring_view rest = path == nullptr ? L"" : path; !rest.empty();) {
    std::wstring folder(rest.substr(0, rest.find(L';')));
    rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
    std::erase(folder, L'"');
    for (const std::string& suffix : suffixes) {
      const auto candidate = std::filesystem::path(folder) / widen(name + suffix);
      // A missing file has every attribute.
      if (!folder.empty() && (::GetFileAttributesW(candidate.c_str()) & FILE_ATTRIBUTE_DIRECTORY) == 0) {
        return candidate.generic_string();
      }
    }
  }
  return std::nullopt;
}

bool may_be_run(const std::string& /*path*/) {
  return true;
}

std::string program_suffix() {
  return ".exe";
}

}  // namespace interlock
