#pragma once

#include <string>

#include "model/recording.hpp"
#include "plan/declarations.hpp"

namespace interlock {

/// Where a test was added, as far as CMake says.
Place place_of(const RecordedTest& test);

/// The arguments of the interlock_* command that added the test. `kind` is its _INTERLOCK_KIND.
/// Refuses unknown and misspelt keywords.
Keywords command_keywords(const RecordedTest& test, const std::string& kind, const std::string& subject);

/// Its INTERLOCK_* properties.
Keywords property_keywords(const RecordedTest& test);

}  // namespace interlock
