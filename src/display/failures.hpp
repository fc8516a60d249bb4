#pragma once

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
};

/// The failures again, each with the end of its output, and how to rerun and debug them. Without commands,
/// as for evidence that is about to go, the output is whole. Empty if no job is to blame.
std::string failures_text(const RunRecord& run, const fs::path& folder,
                          const std::optional<NextCommands>& commands, const Style& style,
                          std::size_t columns);

}  // namespace interlock
