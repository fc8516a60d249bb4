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

}  // namespace interlock
