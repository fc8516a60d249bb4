#pragma once

// Winsock's header must come before <windows.h>, in a unity source too.
#include <winsock2.h>
//
#include <windows.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "platform/handle.hpp"

/// What all of the Windows layer uses.
namespace interlock {

constexpr DWORD kLongestPath = 32768;

[[noreturn]] void throw_last_error(std::string_view action, const std::filesystem::path& subject = {});

/// Owns the handle that a call returned. It is empty if the call failed, in either of Windows' two ways.
inline Handle owned(HANDLE handle) {
  return handle == nullptr ? Handle() : Handle(reinterpret_cast<Handle::Native>(handle));
}

/// Owns the handle that a call returned, or throws its error.
Handle opened(HANDLE handle, std::string_view action, const std::filesystem::path& subject = {});

inline HANDLE raw(const Handle& handle) {
  // INVALID_HANDLE_VALUE would mean the current process.
  return handle ? reinterpret_cast<HANDLE>(handle.native()) : nullptr;
}

/// A copy of a handle of that process, which children do not inherit. Empty if there is no such handle.
Handle copy_from(HANDLE process, HANDLE handle);

/// It stays set until it is reset, as Poller needs.
Handle make_event();
bool is_signalled(HANDLE handle);

std::wstring widen(std::string_view utf8);
std::string narrow(std::wstring_view utf16);

/// Digits that no other process picks.
std::string unique_name();

/// Sets an event once a handle is signalled or the time is up. Both must outlive it.
class Relay {
 public:
  Relay(HANDLE watched, HANDLE event, DWORD milliseconds = INFINITE);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

 private:
  HANDLE wait_ = nullptr;
};

}  // namespace interlock
