#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "platform/errors-posix.hpp"
#include "platform/poller.hpp"
#include "platform/process-posix.hpp"
#include "platform/process_tree.hpp"

namespace interlock {

ProcessTree::ProcessTree() {
  require_own_proc();
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || ::access("/proc/thread-self/children", R_OK) != 0) {
    throw_errno("cannot supervise processes (a subreaper and /proc/<pid>/task/<tid>/children are needed)");
  }
  sigset_t child_ended;
  ::sigemptyset(&child_ended);
  ::sigaddset(&child_ended, SIGCHLD);
  ::sigprocmask(SIG_BLOCK, &child_ended, nullptr);
  changed_ = opened(::signalfd(-1, &child_ended, SFD_CLOEXEC | SFD_NONBLOCK), "cannot watch children");
}

void ProcessTree::start(const Spawn& request) {
  main_status_.reset();
  main_ = spawn(request);
}

void ProcessTree::follow(ProcessId child) {
  main_status_.reset();
  main_ = child;
}

void ProcessTree::start_check(const Spawn& request) {
  check_status_.reset();
  check_ = spawn(request);
}

bool ProcessTree::reap() {
  signalfd_siginfo notice{};
  [[maybe_unused]] const auto drained = ::read(fd(changed_), &notice, sizeof notice);
  // Bounded, so that a job that leaves orphans as fast as we collect them cannot hold up its timeout.
  for (int collected = 0; collected < 256; ++collected) {
    int status = 0;
    rusage usage{};
    // This sees every member, since the kernel gives an adopted child SIGCHLD as its exit signal.
    const pid_t ended = ::wait4(-1, &status, WNOHANG, &usage);
    if (ended <= 0) {
      return ended == 0;
    }
    if (ended == main_) {
      main_ = 0;
      main_status_ = exit_status_from(status, usage);
    } else if (ended == check_) {
      check_ = 0;
      check_status_ = exit_status_from(status, usage);
    }
  }
  ::kill(::getpid(), SIGCHLD);
  return true;
}

void ProcessTree::signal_main(int signal) const {
  send_signal(main_, signal);
}

void ProcessTree::ask_all_to_end() const {  // NOLINT(*-to-static): the tree is this process's
  // Members are listed before any is signalled, since a death moves children to another parent.
  std::vector<std::pair<ProcessId, std::string>> members{{::getpid(), ""}};
  for (std::size_t at = 0; at < members.size(); ++at) {
    const ProcessId parent = members[at].first;
    for (const ProcessId child : children_of(parent)) {
      if (const auto stat = stat_of(child); stat && stat->parent == parent) {
        members.emplace_back(child, stat->started);
      }
    }
  }
  for (const auto& [member, started] : std::span(members).subspan(1)) {
    const auto pinned = pin_process(member);
    if (pinned && stat_of(member).value_or(ProcessStat{}).started == started) {
      ::syscall(SYS_pidfd_send_signal, fd(pinned), SIGTERM, nullptr, 0);
      ::syscall(SYS_pidfd_send_signal, fd(pinned), SIGCONT, nullptr, 0);
    }
  }
}

void ProcessTree::kill_all() {
  // The id of a child that has not been collected cannot be reused, and its orphans become our children.
  while (reap()) {
    auto children = children_of(::getpid());
    std::erase(children, anchor_ ? anchor_->id() : 0);
    for (auto newest = children.rbegin(); newest != children.rend(); ++newest) {
      kill_child(*newest);
    }
    wait_readable(changed_, 50000);
  }
}

}  // namespace interlock
