#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include "platform/handle.hpp"

namespace interlock {

[[noreturn]] inline void throw_errno(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), action);
}

/// Repeats a system call that a signal interrupted.
template <class Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) {
    result = call();
  }
  return result;
}

/// Owns the descriptor that a system call returned, or throws its error.
inline Handle opened(long descriptor, const std::string& action) {
  if (descriptor < 0) {
    throw_errno(action);
  }
  return Handle(descriptor);
}

inline int fd(const Handle& handle) {
  return static_cast<int>(handle.native());
}

}  // namespace interlock
