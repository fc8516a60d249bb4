#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "platform/process_identity.hpp"

/// Finding live processes that need not be our children. One that has exited is never listed, whether or
/// not its parent has collected it.
namespace interlock {

struct ProcessSample {
  ProcessId id = 0;
  ProcessToken token;
  /// Grows whenever any of its threads runs, however briefly. The unit is the platform's.
  std::uint64_t processor_time = 0;
  bool operator==(const ProcessSample&) const = default;
};

inline std::vector<ProcessToken> tokens_in(const std::vector<ProcessSample>& processes) {
  std::vector<ProcessToken> tokens;
  std::ranges::transform(processes, std::back_inserter(tokens), &ProcessSample::token);
  return tokens;
}

inline std::vector<ProcessId> ids_in(const std::vector<ProcessSample>& processes) {
  std::vector<ProcessId> ids;
  std::ranges::transform(processes, std::back_inserter(ids), &ProcessSample::id);
  return ids;
}

/// Those of the roots that are alive and in sight, and all that descends from them, in order of id.
std::vector<ProcessSample> sample_trees(const std::vector<ProcessToken>& roots);

using EnvironmentTest = std::function<bool(ProcessId process, const std::vector<std::string>& environment)>;

/// The processes whose environment, as they were started with it, can be read and passes the test. One
/// that keeps forking and exiting is not missed, though the id given for it may already be gone.
/// Windows gives none.
std::vector<ProcessId> find_by_environment(const EnvironmentTest& wanted);

/// The parent first.
std::vector<ProcessId> ancestors_of(ProcessId process);

/// One word. Tokens from a time when it was different may name the wrong processes.
std::string boot_id();

}  // namespace interlock
