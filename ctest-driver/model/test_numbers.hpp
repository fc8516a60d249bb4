#pragma once

#include <string>

#include "model/ctest_options.hpp"

/// ctest --rerun-failed goes by the numbers in its log of failures, so a run of some of the tests must give
/// each the number that it has in a whole run. For each test left out, CTest is given a placeholder, which
/// it counts and then filters out by name.
namespace interlock {

constexpr const char* kPlaceholderName = "interlock-placeholder";

/// Replaces ctest's filters by ones that run every test but the placeholders. The caller has applied them.
Strings with_placeholder_filters(const Strings& arguments);

/// Whether ctest was given those.
bool has_placeholder_filters(const CtestOptions& options);

}  // namespace interlock
