#pragma once

#include <filesystem>
#include <optional>

#include "platform/handle.hpp"

/// A kernel-held sign that some process is still writing a file. It lasts while the process is stopped,
/// ends with it however it dies, and is not part of a copy. Unlike a FolderMark, a file server shows it to
/// other hosts.
namespace interlock {

/// Marks an existing file until the handle is closed. Any number of processes may, and nobody's reading or
/// writing is hindered. The handle is empty if the file cannot be marked.
Handle mark_file(const std::filesystem::path& path);

/// Needs only the right to read the file. Empty if there is no telling, as on a file system without locks.
std::optional<bool> is_file_marked(const std::filesystem::path& path);

}  // namespace interlock
