#pragma once

#include <filesystem>
#include <string>

namespace interlock {

/// The name of the user who owns a file, or a number if that user has none. Empty if the file is gone.
/// It may ask a directory service, and so take long.
std::string owner_of_file(const std::filesystem::path& path);

}  // namespace interlock
