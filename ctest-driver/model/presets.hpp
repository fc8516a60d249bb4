#pragma once

#include <optional>
#include <string>

#include "base/file.hpp"
#include "base/text.hpp"

namespace interlock {

/// The ctest arguments that a test preset stands for, as far as Interlock needs them. None if the preset
/// cannot be found from the shell's folder or the tree's sources. `file` is --presets-file, or empty.
std::optional<Strings> preset_arguments(const std::string& name, const std::string& file,
                                        const fs::path& start);

}  // namespace interlock
