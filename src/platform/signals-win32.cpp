#include <atomic>
#include <csignal>
#include <cstdio>
#include <deque>
#include <mutex>

#include "platform/process-win32.hpp"
#include "platform/signals.hpp"

// A signal here is SIGINT for Ctrl-C, SIGTERM for any other request to stop, or an exception's code.
namespace interlock {
namespace {

constexpr DWORD kTimedOutCode = 0xC00000B5;  // STATUS_IO_TIMEOUT

struct ConsoleEvents {
  std::atomic<bool> leads_group = false;
  std::mutex mutex;
  std::deque<StopSignals::Received> waiting;
  Handle arrived = make_event();
};

// Never destroyed: the handler runs in a thread of its own, even while the program exits.
ConsoleEvents& console_events() {
  static auto* const events = new ConsoleEvents;
  return *events;
}

BOOL WINAPI on_console_event(DWORD kind) {
  ConsoleEvents& events = console_events();
  const bool typed = kind == CTRL_C_EVENT || kind == CTRL_BREAK_EVENT;
  if (!typed || !events.leads_group) {
    const std::scoped_lock lock(events.mutex);
    // Ctrl-Break may have been sent to one group, and then has not reached our jobs.
    events.waiting.push_back({kind == CTRL_C_EVENT ? SIGINT : SIGTERM, kind == CTRL_C_EVENT});
    ::SetEvent(raw(events.arrived));
  }
  if (!typed) {
    ::Sleep(INFINITE);  // The console is closing. Windows ends us on return, or after a few seconds
  }
  return TRUE;
}

void catch_console_events() {
  console_events();
  if (!::SetConsoleCtrlHandler(on_console_event, TRUE)) {
    throw_last_error("cannot watch for Ctrl-C");
  }
}

}  // namespace

void lead_console_group() {
  console_events().leads_group = true;
  catch_console_events();
  // A new group starts out deaf to Ctrl-C, and children would inherit that.
  ::SetConsoleCtrlHandler(nullptr, FALSE);
}

void break_own_console_group() {
  // Given an id that names no group, the call would reach every process on the console.
  if (console_events().leads_group) {
    ::GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, ::GetCurrentProcessId());
  }
}

StopSignals::StopSignals(Also /*also*/) : handle_(duplicate(console_events().arrived)) {
  catch_console_events();
}

std::optional<StopSignals::Received> StopSignals::take() const {
  ConsoleEvents& events = console_events();
  const std::scoped_lock lock(events.mutex);
  if (events.waiting.empty()) {
    return std::nullopt;
  }
  const Received first = events.waiting.front();
  events.waiting.pop_front();
  if (events.waiting.empty()) {
    ::ResetEvent(raw(handle_));
  }
  return first;
}

void die_by_signal(int signal) {
  ::ExitProcess(signal < 0 ? static_cast<DWORD>(signal) : STATUS_CONTROL_C_EXIT);
}

int timeout_signal() {
  return static_cast<int>(kTimedOutCode);
}

std::string signal_name(int signal) {
  if (signal > 0) {
    return signal == SIGINT ? "Ctrl-C" : "Ctrl-Break or a closing console";
  }
  std::string code(8, '0');
  std::snprintf(code.data(), code.size() + 1, "%08X", static_cast<unsigned>(signal));
  return static_cast<DWORD>(signal) == kKilledCode ? "a kill" : "exception 0x" + code;
}

// CTest allows none on Windows.
std::optional<int> timeout_signal_named(std::string_view /*name*/) {
  return std::nullopt;
}

void ignore_incidental_signals() {}  // A closed pipe or a full disk is only an error here

}  // namespace interlock
