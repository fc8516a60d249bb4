#include <fmt/core.h>

#include <exception>

#include "base/error.hpp"
#include "verbs/verb.hpp"

int main(int count, char** values) {
  using namespace interlock;
  try {
    return run_command_line({}, Strings(values + 1, values + count));
  } catch (const std::exception& error) {
    fmt::print(stderr, "interlock: {}\n", printable(error.what(), true));
    return dynamic_cast<const UsageError*>(&error) != nullptr ? kExitUsage : kExitFailed;
  }
}
