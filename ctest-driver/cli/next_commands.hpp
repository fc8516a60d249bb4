#pragma once

#include "cli/tree_choice.hpp"
#include "display/failures.hpp"

namespace interlock {

/// The commands to offer after a red run. They keep the options that could change a job's verdict, and drop
/// those that select.
NextCommands next_commands(const TreeChoice& choice, const TestTree& tree, const std::string& evidence_dir);

}  // namespace interlock
