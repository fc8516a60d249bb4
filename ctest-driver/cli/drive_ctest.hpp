#pragma once

#include "model/build_tree.hpp"
#include "model/run_request.hpp"

namespace interlock {

/// Runs ctest on the tree with these arguments and the request, relays the run's wait lines and summary,
/// and returns the exit status of `interlock run`. `leased` is false if no coordinator is to be expected.
/// The caller, or whoever submitted it, holds an Attachment.
int drive_ctest(const BuildTree& tree, Strings arguments, RunRequest request, bool leased);

}  // namespace interlock
