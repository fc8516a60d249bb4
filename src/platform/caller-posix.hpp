#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "platform/process.hpp"

namespace interlock {

/// A thread of another process that is waiting in a system call. Nothing can be read of one that has ended or
/// has passed a bad argument, and its call then fails too.
class Caller {
 public:
  explicit Caller(ProcessId thread) : thread_(thread) {}

  /// Whether the kernel has refused us something, as it does for a process that is not dumpable.
  bool is_closed() const { return closed_; }

  template <class Value>
  std::optional<Value> value_at(std::uint64_t address, std::size_t size = sizeof(Value)) {
    Value value{};
    const std::span bytes(reinterpret_cast<char*>(&value), std::min(size, sizeof value));
    return read(address, bytes) ? std::optional(value) : std::nullopt;
  }
  std::optional<std::string> text_at(std::uint64_t address);

  /// AT_FDCWD gives the working folder. None for a pipe or a socket.
  std::optional<std::string> path_of(int descriptor);
  std::optional<sockaddr_storage> address_of(int socket) const;
  std::optional<ProcessId> process_of(int pidfd) const;

 private:
  bool read(std::uint64_t address, std::span<char> into);
  std::string proc_file(const std::string& name) const;

  ProcessId thread_;
  bool closed_ = false;
};

}  // namespace interlock
