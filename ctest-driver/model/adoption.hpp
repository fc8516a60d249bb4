#pragma once

#include <vector>

#include "model/recording.hpp"
#include "plan/declarations.hpp"

namespace interlock {

/// Takes the selectors out of a suite's keywords and finds the tests that any of them picks.
AdoptingSuite adopt_tests(NamedDeclaration suite, const std::vector<RecordedTest>& tests);

}  // namespace interlock
