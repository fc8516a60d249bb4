#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "model/recording.hpp"

namespace interlock {

/// The properties that the words after PROPERTIES in set_tests_properties() set.
///
/// Test discovery writes each element of a list as a word of its own, and leaves out empty values, so keys
/// and values may not alternate. An INTERLOCK_* key is found wherever it stands, and one that takes a list
/// gets a property for each element. All other keys are paired with values exactly as CTest pairs them.
std::vector<Property> read_test_properties(std::span<const std::string_view> words);

}  // namespace interlock
