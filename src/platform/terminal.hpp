#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "platform/handle.hpp"

namespace interlock {

/// Whether it is a terminal that understands ANSI escapes. No Windows console counts as one.
bool takes_escapes(const Handle& stream);

struct TerminalSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};

/// None unless it is a terminal, and this process is in its foreground.
std::optional<TerminalSize> foreground_size(const Handle& stream);

/// Windows makes a console for a program whose parent has none. Leaving it lets it end with this process,
/// although helpers live on: under Wine, it holds the standard streams open.
void leave_unshared_console();

/// While it lives, Ctrl-Z only makes its handle readable, so that the screen can be tidied first.
class SuspendRequests {
 public:
  SuspendRequests();
  SuspendRequests(const SuspendRequests&) = delete;
  SuspendRequests& operator=(const SuspendRequests&) = delete;
  ~SuspendRequests();

  const Handle& handle() const { return handle_; }
  /// Lets a request take effect, and returns once this process is continued.
  static void obey();

 private:
  Handle handle_;
};

/// Puts back the modes and the foreground of this process's terminal, which a program that was killed cannot.
/// It leaves alone a terminal that some other live job has by then.
class SavedTerminal {
 public:
  SavedTerminal();
  SavedTerminal(const SavedTerminal&) = delete;
  SavedTerminal& operator=(const SavedTerminal&) = delete;
  ~SavedTerminal();

  /// A shell that a guardian started keeps the foreground when it suspends itself, and no key reaches
  /// anybody. If that has happened, this suspends our own group too, and continues the shell when that is
  /// continued.
  void follow_suspended_shell() const;

 private:
  struct State;
  std::unique_ptr<State> state_;  ///< Null if there is nothing to put back
};

}  // namespace interlock
