#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace interlock {

/// One of this process's variables. An empty one counts as unset.
std::optional<std::string> environment_value(std::string_view name);

/// A path that the user typed, made absolute. ctest changes folder before we run, so a relative one is
/// taken from the shell's folder, as PWD has it.
std::filesystem::path path_from_shell(const std::string& path);

/// These work on "NAME=value" entries.
std::optional<std::string> find_variable(const Strings& environment, std::string_view name);
void set_variable(Strings& environment, std::string_view name, std::string_view value);
void unset_variable(Strings& environment, std::string_view name);

}  // namespace interlock
