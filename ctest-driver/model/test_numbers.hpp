#pragma once

#include <string>

#include "model/ctest_arguments.hpp"

/// ctest --rerun-failed goes by the numbers in its log of failures, so a run of some of the tests must give
/// each the number that it has in a whole run. For each test left out, CTest is given a placeholder, which
/// it counts and then filters out by name.
namespace interlock {

constexpr const char* kPlaceholderName = "interlock-placeholder";

/// Replaces ctest's filters by ones that run every test but the placeholders. The caller has applied them.
Strings with_placeholder_filters(const CtestArguments& arguments);

/// What those filters exclude.
std::string placeholder_pattern();

}  // namespace interlock
