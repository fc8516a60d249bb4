#pragma once

#include <filesystem>

#include "lease/claim.hpp"

namespace interlock {

/// Whose file it is. CTest's own is read by CTest's rules, where those differ.
enum class SpecReader { Interlock, Ctest };

/// Reads a resource-spec file; its type "gpu" is the resource host:gpu. A UsageError names the file and
/// the place in it.
Pools read_spec_file(const std::filesystem::path& path, SpecReader reader = SpecReader::Interlock);

}  // namespace interlock
