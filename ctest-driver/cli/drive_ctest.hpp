#pragma once

#include "cli/console.hpp"
#include "model/build_tree.hpp"
#include "model/planned_run.hpp"

namespace interlock {

/// Throws UsageError for the options after "--" that a verb gives itself, or that could take ctest past the
/// hook.
void refuse_bypassing_options(const CtestArguments& given);

/// Changes the request and arguments of a run of some jobs, so that each has its number of a whole run. Says
/// whether that can be done.
bool keep_test_numbers(const PlannedRun& run, RunRequest& request, Strings& arguments);

struct CtestResult {
  int status = 0;     ///< For `interlock run` to exit with
  fs::path evidence;  ///< Empty if no run began
};

/// Runs ctest on the tree with these arguments and the request. `leased` is false if no coordinator is to be
/// expected. The caller, or whoever submitted it, holds an Attachment.
CtestResult drive_ctest(const BuildTree& tree, Strings arguments, RunRequest request, bool leased,
                        Console& console);

}  // namespace interlock
