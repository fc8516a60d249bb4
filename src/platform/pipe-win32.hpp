#pragma once

#include <optional>

#include "platform/system-win32.hpp"

/// Named pipes, since an anonymous one cannot be waited for.
namespace interlock {

constexpr std::string_view kPipePrefix = "interlock-";

/// An overlapped instance that only this user can call. `mode` holds the direction.
Handle serve_pipe(const std::string& name, DWORD mode);

/// Empty if it fails, with the cause in GetLastError().
Handle call_pipe(const std::string& name, DWORD access, DWORD flags);
void wait_for_free_pipe(const std::string& name);

/// Whether it has data, or has ended.
bool pipe_has_news(HANDLE pipe);

/// Writes through an overlapped handle, waiting for room. Does nothing if the other side has gone.
void write_to_pipe(const Handle& pipe, std::string_view bytes);

/// One overlapped call. If it is still under way at the end, it is cancelled.
class PipeCall {
 public:
  explicit PipeCall(HANDLE pipe);
  PipeCall(const PipeCall&) = delete;
  PipeCall& operator=(const PipeCall&) = delete;
  ~PipeCall();

  OVERLAPPED* overlapped() { return &overlapped_; }
  HANDLE event() const { return raw(event_); }

  /// Takes what the call returned, and says whether it is under way.
  bool pending_after(BOOL returned);
  /// Takes what the call returned and waits for its end. Gives the count, or none with GetLastError() set.
  std::optional<DWORD> finish(BOOL returned);

 private:
  HANDLE pipe_;
  Handle event_ = make_event();
  OVERLAPPED overlapped_{};
  bool pending_ = false;
};

}  // namespace interlock
