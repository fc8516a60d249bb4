#include <array>

#include "platform/process-win32.hpp"

namespace interlock {
namespace {

// Both lists are applied as the process is made, so it is never outside its jobs, even for a moment.
class StartupLists {
 public:
  StartupLists(std::span<HANDLE> inherited, std::span<HANDLE> jobs) {
    SIZE_T size = 0;
    ::InitializeProcThreadAttributeList(nullptr, 2, 0, &size);
    space_.resize(size);
    if (!::InitializeProcThreadAttributeList(get(), 2, 0, &size) ||
        !add(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited) || !add(kJobList, jobs)) {
      throw_last_error("cannot start a process");
    }
  }
  StartupLists(const StartupLists&) = delete;
  StartupLists& operator=(const StartupLists&) = delete;
  ~StartupLists() { ::DeleteProcThreadAttributeList(get()); }

  LPPROC_THREAD_ATTRIBUTE_LIST get() { return reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(space_.data()); }

 private:
  static constexpr DWORD_PTR kJobList = 0x2000D;  // PROC_THREAD_ATTRIBUTE_JOB_LIST, which MinGW lacks

  bool add(DWORD_PTR attribute, std::span<HANDLE> handles) {
    return handles.empty() || ::UpdateProcThreadAttribute(get(), 0, attribute, handles.data(),
                                                          handles.size_bytes(), nullptr, nullptr);
  }

  std::vector<std::byte> space_;
};

std::array<Handle, 3> inheritable_streams(const std::vector<Numbered>& handles) {
  std::array<Handle, 3> streams;
  for (const auto& [number, handle] : handles) {
    streams.at(static_cast<std::size_t>(number)) = duplicate(handle);
  }
  for (Handle& stream : streams) {
    if (!stream) {
      stream = opened(::CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                    nullptr, OPEN_EXISTING, 0, nullptr),
                      "cannot open NUL");
    }
    ::SetHandleInformation(raw(stream), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  }
  return streams;
}

// Zero if the child would have it anyway.
DWORD_PTR affinity_to_set(const std::string& traits) {
  return traits.empty() || traits == process_traits() ? 0 : std::stoull(traits);
}

DWORD creation_flags(const Spawn& request) {
  // Without a console to share, a child would open a window of its own.
  const bool has_console = ::GetConsoleCP() != 0;
  return CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT | (has_console ? 0 : CREATE_NO_WINDOW) |
         (request.traits.empty() ? CREATE_NEW_PROCESS_GROUP : 0) |
         (affinity_to_set(request.traits) != 0 ? CREATE_SUSPENDED : 0);
}

}  // namespace

std::string process_traits() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  ::GetProcessAffinityMask(::GetCurrentProcess(), &allowed, &all);
  return std::to_string(allowed);
}

Child start_in_jobs(const Spawn& request, std::vector<HANDLE> jobs) {
  const auto streams = inheritable_streams(request.handles);
  std::array inherited{raw(streams[0]), raw(streams[1]), raw(streams[2])};
  StartupLists lists(inherited, jobs);
  STARTUPINFOEXW startup{{.cb = sizeof startup,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = inherited[0],
                          .hStdOutput = inherited[1],
                          .hStdError = inherited[2]},
                         lists.get()};
  const auto directory = std::filesystem::path(widen(request.directory)).make_preferred();
  const auto program = (directory / widen(request.command.at(0))).make_preferred();
  auto line = command_line_for(request.command);
  auto environment = environment_block_for(request.environment);
  PROCESS_INFORMATION started{};
  if (!::CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE, creation_flags(request),
                        environment.data(), directory.empty() ? nullptr : directory.c_str(),
                        &startup.StartupInfo, &started)) {
    throw_last_error("cannot run", program);
  }
  const Handle thread = owned(started.hThread);
  if (const DWORD_PTR affinity = affinity_to_set(request.traits); affinity != 0) {
    ::SetProcessAffinityMask(started.hProcess, affinity);
    ::ResumeThread(started.hThread);
  }
  return {started.dwProcessId, owned(started.hProcess)};
}

}  // namespace interlock
