#include "platform/system-win32.hpp"
#include "platform/terminal.hpp"

// A console gets plain lines, and has no job control.
namespace interlock {

bool takes_escapes(const Handle& /*stream*/) {
  return false;
}

std::optional<TerminalSize> foreground_size(const Handle& /*stream*/) {
  return std::nullopt;
}

void leave_unshared_console() {
  if (DWORD only = 0; ::GetConsoleProcessList(&only, 1) == 1) {
    ::FreeConsole();
  }
}

SuspendRequests::SuspendRequests() = default;
SuspendRequests::~SuspendRequests() = default;
void SuspendRequests::obey() {}

struct SavedTerminal::State {};
SavedTerminal::SavedTerminal() = default;
SavedTerminal::~SavedTerminal() = default;
void SavedTerminal::follow_suspended_shell() const {}

}  // namespace interlock
