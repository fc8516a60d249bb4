#include "platform/system-win32.hpp"

#include <boost/nowide/convert.hpp>
#include <random>

namespace interlock {

void throw_last_error(std::string_view action, const std::filesystem::path& subject) {
  const DWORD cause = ::GetLastError();
  throw std::system_error(static_cast<int>(cause), std::system_category(),
                          std::string(action) + (subject.empty() ? "" : " " + narrow(subject.native())));
}

Handle opened(HANDLE handle, std::string_view action, const std::filesystem::path& subject) {
  Handle result = owned(handle);
  if (!result) {
    throw_last_error(action, subject);
  }
  return result;
}

Handle copy_from(HANDLE process, HANDLE handle) {
  HANDLE copy = nullptr;
  if (handle == INVALID_HANDLE_VALUE ||
      !::DuplicateHandle(process, handle, ::GetCurrentProcess(), &copy, 0, FALSE, DUPLICATE_SAME_ACCESS)) {
    return {};
  }
  return owned(copy);
}

Handle make_event() {
  return opened(::CreateEventW(nullptr, TRUE, FALSE, nullptr), "cannot make an event");
}

bool is_signalled(HANDLE handle) {
  return ::WaitForSingleObject(handle, 0) == WAIT_OBJECT_0;
}

std::wstring widen(std::string_view utf8) {
  return boost::nowide::widen(utf8.data(), utf8.size());
}

std::string narrow(std::wstring_view utf16) {
  return boost::nowide::narrow(utf16.data(), utf16.size());
}

std::string unique_name() {
  std::random_device device;
  return std::to_string((std::uint64_t{device()} << 32U) | device());
}

Relay::Relay(HANDLE watched, HANDLE event, DWORD milliseconds) {
  const WAITORTIMERCALLBACK set = [](void* target, BOOLEAN /*timed_out*/) { ::SetEvent(target); };
  if (!::RegisterWaitForSingleObject(&wait_, watched, set, event, milliseconds,
                                     WT_EXECUTEONLYONCE | WT_EXECUTEINWAITTHREAD)) {
    throw_last_error("cannot wait for events");
  }
}

Relay::~Relay() {
  ::UnregisterWaitEx(wait_, INVALID_HANDLE_VALUE);  // Returns once the callback cannot run
}

}  // namespace interlock
