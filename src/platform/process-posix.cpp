#include "platform/process-posix.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstring>

#include "platform/errors-posix.hpp"

namespace interlock {
namespace {

constexpr int kHelperChannel = 3;
constexpr int kClassicSignals = 32;

struct Traits {
  pid_t group = 0;
  std::uint32_t ignored_signals = 0;
  cpu_set_t processors{};
  rlimit descriptors{};
};

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& text : strings) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<int> sorted_numbers(const std::vector<Numbered>& handles) {
  std::vector<int> numbers;
  std::ranges::transform(handles, std::back_inserter(numbers), &Numbered::number);
  std::ranges::sort(numbers);
  return numbers;
}

// Everything that the child needs, made beforehand: until exec it shares our memory and must not allocate.
struct Prepared {
  const Spawn& request;
  std::vector<char*> arguments = c_strings(request.command);
  std::vector<char*> environment = c_strings(request.environment);
  std::vector<int> numbers = sorted_numbers(request.handles);
  std::vector<int> moved = std::vector<int>(request.handles.size());
  Traits traits{};
  pid_t parent = ::getpid();
  int error = 0;
};

// No descriptor can be given a number from `limit` on. A caller who had one before lowering the limit has
// left it to each of our processes in turn, so those are left open.
bool place_descriptors(Prepared& prepared, int limit) {
  const auto& handles = prepared.request.handles;
  for (std::size_t at = 0; at < handles.size(); ++at) {
    int& copy = prepared.moved[at] = fd(handles[at].handle);
    while (copy >= 0 && std::ranges::binary_search(prepared.numbers, copy)) {
      copy = ::fcntl(copy, F_DUPFD_CLOEXEC, 0);
    }
  }
  for (std::size_t at = 0; at < handles.size(); ++at) {
    if (handles[at].number < limit && ::dup2(prepared.moved[at], handles[at].number) < 0) {
      return false;
    }
  }
  int first_unwanted = 0;
  for (const int number : prepared.numbers) {
    close_between(first_unwanted, std::min(number, limit));
    first_unwanted = number + 1;
  }
  close_between(first_unwanted, limit);
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0 && ::open("/dev/null", O_RDWR) != stream) {
      return false;
    }
  }
  return true;
}

void adopt_traits(const Traits& traits) {
  ::setpgid(0, traits.group);
  if (CPU_COUNT(&traits.processors) > 0) {
    ::sched_setaffinity(0, sizeof traits.processors, &traits.processors);
  }
  for (int signal = 1; signal < kClassicSignals; ++signal) {
    std::signal(signal, ((traits.ignored_signals >> signal) & 1U) != 0 ? SIG_IGN : SIG_DFL);
  }
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void become_program(Prepared& prepared) {
  const Spawn& request = prepared.request;
  adopt_traits(prepared.traits);
  if (request.sandbox && !request.sandbox->enter()) {
    prepared.error = errno;
    ::_exit(127);
  }
  if (request.tied_to_parent && (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != prepared.parent)) {
    ::_exit(127);
  }
  rlimit own{};
  ::getrlimit(RLIMIT_NOFILE, &own);
  raise_descriptor_limit();
  if (place_descriptors(prepared, static_cast<int>(std::min<rlim_t>(own.rlim_max, INT_MAX))) &&
      (request.directory.empty() || ::chdir(request.directory.c_str()) == 0)) {
    ::setrlimit(RLIMIT_NOFILE,
                prepared.traits.descriptors.rlim_max != 0 ? &prepared.traits.descriptors : &own);
    // Like CTest, this runs a script without a #! line through the shell.
    ::execvpe(prepared.arguments[0], prepared.arguments.data(), prepared.environment.data());
  }
  prepared.error = errno;
  ::_exit(127);
}

// vfork's cost does not grow with the parent's memory, and posix_spawn cannot set a death signal.
[[gnu::noinline]] pid_t start_prepared(Prepared& prepared) {
  const pid_t child = ::vfork();  // NOLINT(*vfork)
  if (child == 0) {
    become_program(prepared);  // NOLINT(*Vfork)
  }
  return child;
}

}  // namespace

void close_between(int first, int end) {
  if (first >= end || ::syscall(__NR_close_range, first, end - 1, 0) == 0) {
    return;
  }
  // That call came with Linux 5.9. Closing one first leaves room for the listing.
  ::close(first);
  const int listing = ::open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 1024> block{};
  for (long size = 0; (size = ::syscall(SYS_getdents64, listing, block.data(), block.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(block.data() + at);
      const long open = entry->d_name[0] == '.' ? -1 : std::strtol(entry->d_name, nullptr, 10);
      if (open >= first && open < end && open != listing) {
        ::close(static_cast<int>(open));
      }
      at += entry->d_reclen;
    }
  }
  ::close(listing);
}

std::string process_traits() {
  Traits traits{.group = ::getpgrp()};
  ::sched_getaffinity(0, sizeof traits.processors, &traits.processors);
  ::getrlimit(RLIMIT_NOFILE, &traits.descriptors);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXFSZ}) {
    struct sigaction current {};
    ::sigaction(signal, nullptr, &current);
    traits.ignored_signals |= current.sa_handler == SIG_IGN ? 1U << signal : 0;
  }
  return {reinterpret_cast<const char*>(&traits), sizeof traits};
}

ProcessId group_in_traits(const std::string& traits) {
  Traits decoded;
  traits.copy(reinterpret_cast<char*>(&decoded), sizeof decoded);
  return decoded.group;
}

void raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void keep_child_statuses() {
  static const auto reset_once [[maybe_unused]] = std::signal(SIGCHLD, SIG_DFL);
}

ProcessId spawn(const Spawn& request) {
  Prepared prepared{request};
  request.traits.copy(reinterpret_cast<char*>(&prepared.traits), sizeof prepared.traits);
  keep_child_statuses();
  const pid_t child = start_prepared(prepared);
  if (child < 0) {
    throw_errno("cannot start a process");
  }
  if (prepared.error != 0) {
    wait_for_child(child);
    throw std::system_error(prepared.error, std::generic_category(), "cannot run " + request.command.front());
  }
  return child;
}

ExitStatus exit_status_from(int wait_status) {
  return {.code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0,
          .signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0};
}

ExitStatus wait_for_child(ProcessId child) {
  int status = 0;
  if (uninterrupted([&] { return ::waitpid(static_cast<pid_t>(child), &status, 0); }) < 0) {
    throw_errno("cannot wait for a process");
  }
  return exit_status_from(status);
}

void send_signal(ProcessId child, int signal) {
  if (child > 0) {
    ::kill(static_cast<pid_t>(child), signal);
  }
}

void kill_child(ProcessId child) {
  send_signal(child, SIGKILL);
}

Helper start_helper(const std::string& role) {
  auto [ours, theirs] = Channel::pair();
  // Through /proc this is the running build even if the file has since been replaced.
  Spawn request{.command = {"/proc/self/exe", role}, .environment = own_environment()};
  request.handles.push_back({kHelperChannel, duplicate(theirs.handle())});
  return {spawn(request), std::move(ours)};
}

Channel helper_channel() {
  ::prctl(PR_SET_NAME, kHelperName);
  if (::fcntl(kHelperChannel, F_SETFD, FD_CLOEXEC) != 0) {
    throw_errno("only Interlock itself starts this command");
  }
  return Channel(Handle(kHelperChannel));
}

std::string own_program() {
  std::array<char, 4096> path{};
  const auto size = ::readlink("/proc/self/exe", path.data(), path.size());
  if (size < 0) {
    throw_errno("cannot read /proc/self/exe");
  }
  return {path.data(), static_cast<std::size_t>(size)};
}

std::vector<std::string> own_environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    variables.emplace_back(*variable);
  }
  return variables;
}

std::vector<std::string> own_arguments(int count, char** values) {
  return {values + std::min(count, 1), values + count};
}

std::optional<std::string> find_on_path(const std::string& name, BatchFiles /*batch_files*/) {
  const char* path = std::getenv("PATH");
  for (std::string_view rest = path == nullptr ? "" : path; !rest.empty();) {
    const auto folder = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
    const auto candidate = std::string(folder.empty() ? "." : folder) + "/" + name;
    struct stat file {};
    if (may_be_run(candidate) && ::stat(candidate.c_str(), &file) == 0 && !S_ISDIR(file.st_mode)) {
      return candidate;
    }
  }
  return std::nullopt;
}

bool may_be_run(const std::string& path) {
  return ::access(path.c_str(), X_OK) == 0;
}

std::string program_suffix() {
  return {};
}

}  // namespace interlock
