#pragma once

#include <string>

#include "base/text.hpp"

namespace interlock {

/// Does what CTest's discover_tests() does with these arguments, and returns the add_test() and
/// set_tests_properties() calls for the tests found. `cmake` is the program of that name.
std::string discover_tests(const Strings& arguments, const std::string& cmake);

}  // namespace interlock
