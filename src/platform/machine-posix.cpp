#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "platform/errors-posix.hpp"
#include "platform/machine.hpp"
#include "platform/process-posix.hpp"

namespace interlock {
namespace {

// The folders of this process's cgroup and its ancestors, in version 2 and in version 1's controller.
std::vector<std::string> cgroup_folders(const std::string& controller) {
  std::vector<std::string> folders;
  std::istringstream lines(read_proc("/proc/self/cgroup"));
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (controllers.empty() || ("," + controllers + ",").find("," + controller + ",") != std::string::npos) {
      std::filesystem::path folder = std::filesystem::path("/sys/fs/cgroup") / controllers;
      folders.push_back(folder);
      for (const auto& part : std::filesystem::path(path).relative_path()) {
        folders.push_back(folder /= part);
      }
    }
  }
  return folders;
}

template <class Address>
bool accepts(int family, const Address& address) {
  const Handle socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{0, 200000};
  ::setsockopt(fd(socket), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  if (::connect(fd(socket), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return false;
  }
  // A socket can be given the very port it is calling, and then connects to itself.
  sockaddr_in6 own{};
  socklen_t size = sizeof own;
  ::getsockname(fd(socket), reinterpret_cast<sockaddr*>(&own), &size);
  const linger reset{1, 0};
  const bool itself = own.sin6_port == reinterpret_cast<const sockaddr_in*>(&address)->sin_port;
  if (itself) {
    ::setsockopt(fd(socket), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  }
  return !itself;
}

}  // namespace

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

std::string system_name() {
  return "Linux";
}

std::int64_t usable_processors() {
  cpu_set_t allowed{};
  std::int64_t usable = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? CPU_COUNT(&allowed)
                            : ::sysconf(_SC_NPROCESSORS_ONLN);
  for (const auto& folder : cgroup_folders("cpu")) {
    std::istringstream limit(read_proc(folder + "/cpu.max") + read_proc(folder + "/cpu.cfs_quota_us") +
                             read_proc(folder + "/cpu.cfs_period_us"));
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (limit >> quota >> period && quota > 0 && period > 0) {
      usable = std::min(usable, (quota + period - 1) / period);
    }
  }
  return usable;
}

std::int64_t usable_memory_bytes() {
  std::int64_t usable = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  for (const auto& folder : cgroup_folders("memory")) {
    std::istringstream limit(read_proc(folder + "/memory.max") +
                             read_proc(folder + "/memory.limit_in_bytes"));
    if (std::int64_t bytes = 0; limit >> bytes) {
      usable = std::min(usable, bytes);
    }
  }
  return usable;
}

bool loopback_port_accepts(int port) {
  const auto number = htons(static_cast<std::uint16_t>(port));
  return accepts(AF_INET, sockaddr_in{AF_INET, number, {htonl(INADDR_LOOPBACK)}, {}}) ||
         accepts(AF_INET6, sockaddr_in6{AF_INET6, number, 0, in6addr_loopback, 0});
}

bool standard_output_is_terminal() {
  return ::isatty(STDOUT_FILENO) != 0;
}

}  // namespace interlock
