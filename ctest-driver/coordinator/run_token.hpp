#pragma once

#include <optional>
#include <string>

#include "platform/process_identity.hpp"

namespace interlock {

/// Carries a RunToken in ctest's environment, from the hook to the command that ctest runs after its tests.
constexpr const char* kRunVariable = "INTERLOCK_RUN";
constexpr std::string_view kFinishRequest = "finish";

struct RunToken {
  ProcessToken ctest;
  /// Both are empty from when the hook starts until it has handed the tests over.
  std::string address;
  ProcessToken last_process;  ///< The last of the run's processes to end

  /// The code that puts it into ctest's environment.
  std::string cmake_code() const;

  /// The token that our parent, a ctest, set for itself.
  static std::optional<RunToken> of_parent();
};

/// Has the run finish and waits until it is gone. Prints what it says, and returns the status for ctest.
int finish_run(const RunToken& token);

/// Does the same to the earlier runs of our parent, whose script reads the tests again. They are found on the
/// board, since CTest 4.4 forgets the token between two steps.
void finish_earlier_runs();

}  // namespace interlock
