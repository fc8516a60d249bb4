#pragma once

#include <filesystem>

#include "lease/claim.hpp"

namespace interlock {

/// Whose file it is. In one that CTest reads, nothing that CTest accepts is an error.
enum class SpecReader { Interlock, Ctest };

/// Reads a resource-spec file; its type "gpu" is the resource host:gpu. A UsageError names the file and
/// the place in it.
Pools read_spec_file(const std::filesystem::path& path, SpecReader reader = SpecReader::Interlock);

}  // namespace interlock
