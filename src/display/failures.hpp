#pragma once

#include <set>
#include <string>

#include "display/style.hpp"
#include "evidence/run_record.hpp"

namespace interlock {

/// The start of each command that a user may want next, with the options that the run had.
struct NextCommands {
  Strings run;
  Strings for_ctest;  ///< These end the command, after "--"
  Strings debug;
  Strings log;
  std::set<std::string> shared_names;  ///< Several jobs or suites of the tree have each
};

/// The failures again and the jobs that were interrupted, each with the end of its output, and how to rerun
/// and debug the failures. Without commands, as for evidence that is about to go, the output is whole.
std::string failures_text(const RunRecord& run, const fs::path& folder,
                          const std::optional<NextCommands>& commands, const Style& style,
                          std::size_t columns);

}  // namespace interlock
