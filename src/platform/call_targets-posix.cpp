#include <fcntl.h>
#include <mqueue.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <fstream>
#include <sstream>

#include "platform/call_watch.hpp"
#include "platform/errors-posix.hpp"

// What is there now, at the places that watched calls name.
namespace interlock {
namespace {

PathFacts::Type type_in(mode_t mode) {
  using enum PathFacts::Type;
  switch (mode & S_IFMT) {
    case S_IFREG:
      return File;
    case S_IFDIR:
      return Folder;
    case S_IFLNK:
      return Link;
    case S_IFCHR:
    case S_IFBLK:
      return Device;
    default:
      return Other;
  }
}

// A line is "<row>: <address>:<port> <peer> <state> ...", in hex. TCP lists its listeners first.
bool table_has_port(const std::string& table, unsigned long port) {
  constexpr std::string_view kListening = "0A";
  std::ifstream lines("/proc/net/" + table);
  std::string line;
  for (std::getline(lines, line); std::getline(lines, line);) {
    std::array<std::string, 4> words;
    std::istringstream(line) >> words[0] >> words[1] >> words[2] >> words[3];
    if (table.starts_with("tcp") && words[3] != kListening) {
      break;
    }
    if (std::strtoul(&words[1][words[1].find(':') + 1], nullptr, 16) == port) {
      return true;
    }
  }
  return false;
}

bool has_abstract_socket(const std::string& name) {
  std::ifstream lines("/proc/net/unix");
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with(" " + name)) {
      return true;
    }
  }
  return false;
}

bool has_ipc_object(const std::string& name) {
  const std::string rest = name.substr(name.find(':') + 1);
  const auto key = static_cast<key_t>(std::strtol(rest.c_str(), nullptr, 10));
  long found = 0;
  if (name.starts_with("mq:")) {
    const Handle queue(::syscall(SYS_mq_open, rest.c_str(), O_RDONLY | O_CLOEXEC, 0, nullptr));
    found = queue.native();
  } else if (name.starts_with("shm:")) {
    found = ::shmget(key, 0, 0);
  } else {
    found = name.starts_with("sem:") ? ::semget(key, 0, 0) : ::msgget(key, 0);
  }
  return found >= 0 || errno == EACCES;
}

}  // namespace

PathFacts look_at(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) {
    return {};
  }
  PathFacts facts{type_in(status.st_mode), status.st_mode & ~static_cast<unsigned>(S_IFMT), status.st_size};
  if (facts.type == PathFacts::Type::Link) {
    std::array<char, PATH_MAX> target;
    const auto size = ::readlink(path.c_str(), target.data(), target.size());
    facts.link_target.assign(target.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  } else if (facts.type == PathFacts::Type::File && status.st_nlink > 1) {
    facts.identity = std::to_string(status.st_dev) + "-" + std::to_string(status.st_ino);
  }
  return facts;
}

bool may_write(const std::string& path) {
  return ::access(path.c_str(), W_OK) == 0;
}

bool is_in_use(Call::Target target, const std::string& name) {
  if (target == Call::Target::Port) {
    const unsigned long port = std::stoul(name);
    return table_has_port("tcp", port) || table_has_port("tcp6", port) || table_has_port("udp", port) ||
           table_has_port("udp6", port);
  }
  return target == Call::Target::Socket ? has_abstract_socket(name) : has_ipc_object(name);
}

}  // namespace interlock
