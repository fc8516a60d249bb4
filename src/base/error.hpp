#pragma once

#include <stdexcept>

namespace interlock {

/// A failure whose message is written for the user: the cause, the place and what to do next.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bad usage or a bad plan. The program exits with status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;
constexpr int kExitQueueTimeout = 75;
constexpr int kExitCancelled = 130;

inline int exit_status_for(const std::exception& error) {
  return dynamic_cast<const UsageError*>(&error) != nullptr ? kExitUsage : kExitFailed;
}

}  // namespace interlock
