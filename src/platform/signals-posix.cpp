#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "platform/errors-posix.hpp"
#include "platform/signals.hpp"

namespace interlock {
namespace {

struct NamedSignal {
  int number;
  std::string_view name;
};

// CTest allows the first five as a timeout's signal.
constexpr std::size_t kTimeoutSignals = 5;
constexpr auto kSignalNames = std::to_array<NamedSignal>({{SIGINT, "SIGINT"},
                                                          {SIGQUIT, "SIGQUIT"},
                                                          {SIGTERM, "SIGTERM"},
                                                          {SIGUSR1, "SIGUSR1"},
                                                          {SIGUSR2, "SIGUSR2"},
                                                          {SIGHUP, "SIGHUP"},
                                                          {SIGILL, "SIGILL"},
                                                          {SIGTRAP, "SIGTRAP"},
                                                          {SIGABRT, "SIGABRT"},
                                                          {SIGBUS, "SIGBUS"},
                                                          {SIGFPE, "SIGFPE"},
                                                          {SIGKILL, "SIGKILL"},
                                                          {SIGSEGV, "SIGSEGV"},
                                                          {SIGPIPE, "SIGPIPE"},
                                                          {SIGALRM, "SIGALRM"},
                                                          {SIGXCPU, "SIGXCPU"},
                                                          {SIGXFSZ, "SIGXFSZ"},
                                                          {SIGSYS, "SIGSYS"}});

}  // namespace

StopSignals::StopSignals(Also also) {
  sigset_t watched;
  ::sigemptyset(&watched);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction current {};
    ::sigaction(signal, nullptr, &current);
    // A shell ignores SIGINT in background commands; one sent by hand should still cancel.
    if (signal == SIGINT || current.sa_handler != SIG_IGN) {
      ::sigaddset(&watched, signal);
    }
  }
  if (also == Also::BrokenPipes) {
    ::sigaddset(&watched, SIGPIPE);
  } else if (also == Also::TimeoutSignals) {
    ::sigaddset(&watched, SIGUSR1);
    ::sigaddset(&watched, SIGUSR2);
  }
  ::sigprocmask(SIG_BLOCK, &watched, nullptr);
  handle_ = opened(::signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), "cannot watch signals");
}

std::optional<StopSignals::Received> StopSignals::take() const {
  signalfd_siginfo info{};
  if (::read(fd(handle_), &info, sizeof info) != sizeof info) {
    return std::nullopt;
  }
  return Received{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP,
                  info.ssi_code == SI_USER && static_cast<pid_t>(info.ssi_pid) == ::getppid(),
                  info.ssi_signo == SIGPIPE};
}

void die_by_signal(int signal) {
  ::prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, signal);
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  ::_exit(128 + signal);
}

int timeout_signal() {
  return SIGALRM;
}

std::string signal_name(int signal) {
  for (const auto& [number, name] : kSignalNames) {
    if (number == signal) {
      return std::string(name);
    }
  }
  return "signal " + std::to_string(signal);
}

std::optional<int> timeout_signal_named(std::string_view name) {
  for (const auto& named : std::span(kSignalNames).first(kTimeoutSignals)) {
    if (named.name == name) {
      return named.number;
    }
  }
  return std::nullopt;
}

void ignore_incidental_signals() {
  for (const int signal : {SIGPIPE, SIGHUP, SIGTTOU, SIGTTIN, SIGXFSZ}) {
    std::signal(signal, SIG_IGN);
  }
}

}  // namespace interlock
