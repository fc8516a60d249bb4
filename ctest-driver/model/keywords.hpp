#pragma once

#include <string>
#include <string_view>

#include "model/recording.hpp"
#include "plan/declarations.hpp"

namespace interlock {

/// Where a test was added, as far as CMake says.
Place place_of(const RecordedTest& test);

/// The arguments of the interlock_* command that added the test. `kind` is its _INTERLOCK_KIND.
/// Unknown and misspelt keywords are among its problems.
Keywords command_keywords(const RecordedTest& test, const std::string& kind);

/// Whether the key is that of an INTERLOCK_* property whose value is a list.
bool property_takes_list(std::string_view key);

/// Its INTERLOCK_* properties. A claim that stands in a key's place is among its problems.
Keywords property_keywords(const RecordedTest& test);

}  // namespace interlock
