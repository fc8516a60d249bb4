#include <algorithm>
#include <chrono>
#include <list>

#include "platform/pipe-win32.hpp"
#include "platform/poller.hpp"

namespace interlock {
namespace {

// Starts a call that takes no data, and ends when the pipe has some, gets a caller or has ended.
bool await_pipe(HANDLE pipe, PipeCall& call) {
  static char nothing = 0;
  return call.pending_after(::ReadFile(pipe, &nothing, 0, nullptr, call.overlapped())) ||
         (::GetLastError() == ERROR_PIPE_LISTENING &&
          call.pending_after(::ConnectNamedPipe(pipe, call.overlapped())));
}

struct Waited {
  HANDLE handle;
  bool pipe = ::GetFileType(handle) == FILE_TYPE_PIPE;

  bool ready() const { return pipe ? pipe_has_news(handle) : is_signalled(handle); }
};

void wait_for_any(const std::vector<HANDLE>& handles, DWORD milliseconds) {
  if (handles.empty()) {
    ::Sleep(milliseconds);
  } else if (handles.size() <= MAXIMUM_WAIT_OBJECTS) {
    if (::WaitForMultipleObjects(static_cast<DWORD>(handles.size()), handles.data(), FALSE, milliseconds) ==
        WAIT_FAILED) {
      throw_last_error("cannot wait for events");
    }
  } else {
    const Handle any = make_event();
    std::list<Relay> relays;
    for (HANDLE handle : handles) {
      relays.emplace_back(handle, raw(any));
    }
    ::WaitForSingleObject(raw(any), milliseconds);
  }
}

// It may return early.
void sleep_on(const std::vector<Waited>& all, DWORD milliseconds) {
  std::list<PipeCall> calls;
  std::vector<HANDLE> handles;
  for (const Waited& waited : all) {
    if (waited.pipe && !await_pipe(waited.handle, calls.emplace_back(waited.handle))) {
      return;
    }
    handles.push_back(waited.pipe ? calls.back().event() : waited.handle);
  }
  wait_for_any(handles, milliseconds);
}

}  // namespace

void Poller::add(const Handle& handle, Interest interest) {
  if (handle) {
    watched_.push_back({handle.native(), interest});
  }
}

void Poller::wait(std::int64_t microseconds) {
  using namespace std::chrono;
  constexpr std::int64_t kYear = duration_cast<std::chrono::microseconds>(years(1)).count();
  const auto deadline =
      steady_clock::now() + std::chrono::microseconds(std::clamp<std::int64_t>(microseconds, 0, kYear));
  ready_.clear();
  std::vector<Waited> all;
  for (const auto& [native, interest] : watched_) {
    if (interest == Interest::Writable) {
      ready_.push_back(native);  // See write_some()
    } else {
      all.push_back({reinterpret_cast<HANDLE>(native)});
    }
  }
  while (true) {
    for (const Waited& waited : all) {
      if (waited.ready()) {
        ready_.push_back(reinterpret_cast<Handle::Native>(waited.handle));
      }
    }
    const auto left = ceil<milliseconds>(deadline - steady_clock::now());
    if (!ready_.empty() || left.count() <= 0) {
      return;
    }
    sleep_on(all, static_cast<DWORD>(std::min<milliseconds>(left, days(1)).count()));
  }
}

bool Poller::ready(const Handle& handle) const {
  return std::ranges::find(ready_, handle.native()) != ready_.end();
}

}  // namespace interlock
