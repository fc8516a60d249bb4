#pragma once

#include <optional>

#include "base/text.hpp"

namespace interlock {

/// Runs the command if it is one of those, starting with "__", that only Interlock's own hook and processes
/// call. Those of the hook print CMake code for it to evaluate.
std::optional<int> run_internal_command(const Strings& arguments);

}  // namespace interlock
