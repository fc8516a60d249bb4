#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "platform/handle.hpp"

namespace interlock {

/// Turns requests to stop (Ctrl-C, SIGTERM, SIGHUP, SIGQUIT) into events, unless they are being ignored.
/// Make it before any thread.
class StopSignals {
 public:
  enum class Also {
    Nothing,
    TimeoutSignals,  ///< The others that timeout_signal_named() knows
    BrokenPipes
  };
  explicit StopSignals(Also also = Also::Nothing);

  const Handle& handle() const { return handle_; }

  struct Received {
    int signal = 0;
    /// It was typed, and so reached the terminal's whole foreground group.
    bool from_keyboard = false;
    bool from_parent = false;
    bool is_broken_pipe = false;
  };
  std::optional<Received> take() const;

 private:
  Handle handle_;
};

/// Ends this process as the signal would, without a core file.
[[noreturn]] void die_by_signal(int signal);

/// The signal that marks a run-out clock.
int timeout_signal();

/// "SIGSEGV"
std::string signal_name(int signal);

/// The number of a signal that CTest's TIMEOUT_SIGNAL_NAME allows.
std::optional<int> timeout_signal_named(std::string_view name);

/// Keeps a supervisor alive through a closed pipe, a closed terminal and a file-size limit. A StopSignals
/// made earlier still hears of the terminal.
void ignore_incidental_signals();

}  // namespace interlock
