#include "platform/pipe-win32.hpp"

#include "platform/security-win32.hpp"

namespace interlock {
namespace {

constexpr DWORD kPipeBytes = DWORD{1} << 16U;

std::wstring pipe_path(const std::string& name) {
  return L"\\\\.\\pipe\\" + widen(name);
}

}  // namespace

Handle serve_pipe(const std::string& name, DWORD mode) {
  static AccessList access = AccessList::user_only();
  const auto path = pipe_path(name);
  return opened(::CreateNamedPipeW(path.c_str(), mode | FILE_FLAG_OVERLAPPED, PIPE_REJECT_REMOTE_CLIENTS,
                                   PIPE_UNLIMITED_INSTANCES, kPipeBytes, kPipeBytes, 0, access.attributes()),
                "cannot make a pipe");
}

Handle call_pipe(const std::string& name, DWORD access, DWORD flags) {
  // Whoever serves the name must not be able to act as this user.
  return owned(::CreateFileW(pipe_path(name).c_str(), access, 0, nullptr, OPEN_EXISTING,
                             flags | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, nullptr));
}

void wait_for_free_pipe(const std::string& name) {
  constexpr DWORD kLookAgainMilliseconds = 100;
  ::WaitNamedPipeW(pipe_path(name).c_str(), kLookAgainMilliseconds);
}

bool pipe_has_news(HANDLE pipe) {
  DWORD available = 0;
  if (::PeekNamedPipe(pipe, nullptr, 0, nullptr, &available, nullptr)) {
    return available > 0;
  }
  // These two mean that nobody has called yet.
  return ::GetLastError() != ERROR_BAD_PIPE && ::GetLastError() != ERROR_PIPE_LISTENING;
}

void write_to_pipe(const Handle& pipe, std::string_view bytes) {
  PipeCall call(raw(pipe));
  if (call.finish(::WriteFile(raw(pipe), bytes.data(), static_cast<DWORD>(bytes.size()), nullptr,
                              call.overlapped()))) {
    return;
  }
  const DWORD cause = ::GetLastError();
  if (cause != ERROR_NO_DATA && cause != ERROR_BROKEN_PIPE && cause != ERROR_PIPE_NOT_CONNECTED) {
    throw_last_error("cannot send a message");
  }
}

PipeCall::PipeCall(HANDLE pipe) : pipe_(pipe) {
  overlapped_.hEvent = event();
}

PipeCall::~PipeCall() {
  if (pending_) {
    DWORD count = 0;
    ::CancelIoEx(pipe_, &overlapped_);
    ::GetOverlappedResult(pipe_, &overlapped_, &count, TRUE);
  }
}

bool PipeCall::pending_after(BOOL returned) {
  return pending_ = !returned && ::GetLastError() == ERROR_IO_PENDING;
}

std::optional<DWORD> PipeCall::finish(BOOL returned) {
  DWORD count = 0;
  const bool started = returned || ::GetLastError() == ERROR_IO_PENDING;
  return started && ::GetOverlappedResult(pipe_, &overlapped_, &count, TRUE) ? std::optional(count)
                                                                             : std::nullopt;
}

}  // namespace interlock
