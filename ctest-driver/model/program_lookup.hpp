#pragma once

#include <optional>
#include <string>

#include "base/file.hpp"

namespace interlock {

/// CTest's word for the command of a test that lacks the chosen configuration.
constexpr std::string_view kNotAvailable = "NOT_AVAILABLE";

/// A part of this program's installation. Throws Error if it is missing.
fs::path installed_path(const std::string& within_prefix);

/// Throws Error if it is missing.
std::string launcher_path();

/// Finds a test's program where CTest would: from its working directory, in configuration folders, and
/// for a bare name on PATH.
std::optional<std::string> find_test_program(const std::string& program, const fs::path& directory,
                                             const std::string& configuration);

}  // namespace interlock
