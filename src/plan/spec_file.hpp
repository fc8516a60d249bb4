#pragma once

#include <filesystem>

#include "lease/claim.hpp"

namespace interlock {

/// Reads a resource-spec file; its type "gpu" is the resource host:gpu. A UsageError names the file and
/// the place in it.
Pools read_spec_file(const std::filesystem::path& path);

}  // namespace interlock
