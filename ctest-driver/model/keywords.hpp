#pragma once

#include <string>
#include <string_view>

#include "model/recording.hpp"
#include "plan/declarations.hpp"

namespace interlock {

/// Where a test was added, as far as CMake says.
Place place_of(const RecordedTest& test);

/// The arguments of the interlock_* command that added the test. `kind` is its _INTERLOCK_KIND.
/// Refuses unknown and misspelt keywords.
Keywords command_keywords(const RecordedTest& test, const std::string& kind, const std::string& subject);

/// Whether the key is that of an INTERLOCK_* property whose value is a list.
bool property_takes_list(std::string_view key);

/// Its INTERLOCK_* properties. Refuses a claim that stands in a key's place.
Keywords property_keywords(const RecordedTest& test);

}  // namespace interlock
