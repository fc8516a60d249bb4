#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "platform/errors-posix.hpp"
#include "platform/process-posix.hpp"
#include "platform/terminal.hpp"

namespace interlock {
namespace {

sigset_t mask_one(int how, int signal) {
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, signal);
  ::sigprocmask(how, &only, nullptr);
  return only;
}

}  // namespace

bool takes_escapes(const Handle& stream) {
  const char* name = std::getenv("TERM");
  return ::isatty(fd(stream)) != 0 && name != nullptr && *name != '\0' && std::string_view(name) != "dumb";
}

std::optional<TerminalSize> foreground_size(const Handle& stream) {
  winsize size{};
  if (::tcgetpgrp(fd(stream)) != ::getpgrp() || ::ioctl(fd(stream), TIOCGWINSZ, &size) != 0) {
    return std::nullopt;
  }
  return size.ws_col > 0 && size.ws_row > 0 ? TerminalSize{size.ws_col, size.ws_row} : TerminalSize();
}

void leave_unshared_console() {}

// The descriptor is never read, so the signal stays pending until it is unblocked.
SuspendRequests::SuspendRequests() {
  const sigset_t watched = mask_one(SIG_BLOCK, SIGTSTP);
  handle_ = opened(::signalfd(-1, &watched, SFD_CLOEXEC), "cannot watch signals");
}

SuspendRequests::~SuspendRequests() {
  mask_one(SIG_UNBLOCK, SIGTSTP);
}

void SuspendRequests::obey() {
  mask_one(SIG_UNBLOCK, SIGTSTP);
  mask_one(SIG_BLOCK, SIGTSTP);
}

struct SavedTerminal::State {
  Handle terminal{::open("/dev/tty", O_RDWR | O_CLOEXEC)};
  termios modes{};
};

SavedTerminal::SavedTerminal() : state_(std::make_unique<State>()) {
  const int terminal = fd(state_->terminal);
  if (::tcgetpgrp(terminal) != ::getpgrp() || ::tcgetattr(terminal, &state_->modes) != 0) {
    state_.reset();
  }
}

void SavedTerminal::follow_suspended_shell() const {
  const pid_t holder = state_ ? ::tcgetpgrp(fd(state_->terminal)) : -1;
  const auto shell = holder > 0 && holder != ::getpgrp() ? stat_of(holder) : std::nullopt;
  // A job of that shell, or a debugger's program, has a parent that takes the foreground back.
  if (!shell || shell->state != 'T' || stat_of(shell->parent).value_or(ProcessStat()).name != kHelperName) {
    return;
  }
  sigset_t before;
  ::sigprocmask(SIG_SETMASK, nullptr, &before);
  mask_one(SIG_UNBLOCK, SIGTSTP);
  ::kill(0, SIGTSTP);
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
  ::tcsetpgrp(fd(state_->terminal), holder);  // In the background, this stops us again until we are not
  ::kill(-holder, SIGCONT);
}

SavedTerminal::~SavedTerminal() {
  const pid_t holder = state_ ? ::tcgetpgrp(fd(state_->terminal)) : -1;
  if (holder == ::getpgrp() || (holder > 0 && ::kill(-holder, 0) != 0 && errno == ESRCH)) {
    mask_one(SIG_BLOCK, SIGTTOU);  // It would stop a process in the background that does this
    ::tcsetpgrp(fd(state_->terminal), ::getpgrp());
    ::tcsetattr(fd(state_->terminal), TCSANOW, &state_->modes);
    mask_one(SIG_UNBLOCK, SIGTTOU);
  }
}

}  // namespace interlock
