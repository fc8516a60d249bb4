#pragma once

#include <filesystem>
#include <string_view>

namespace interlock {

/// Renames `from` over `to` in one step. Like all of the platform layer, it throws std::system_error.
void replace_path(const std::filesystem::path& from, const std::filesystem::path& to);

/// Writes over the start of an existing file in one call, and leaves the rest. It follows no link.
void overwrite_file(const std::filesystem::path& path, std::string_view bytes);

/// Makes `link` lead to the folder `name` beside it, replacing what it led to in one step.
void point_folder_link(const std::filesystem::path& link, const std::filesystem::path& name);

/// The name that a link was given, or an empty path for anything else. On Windows such a link is a small
/// file, which paths do not lead through.
std::filesystem::path read_folder_link(const std::filesystem::path& link);

/// Creates an empty file. False if anything has that name, so of several callers one wins.
bool create_new_file(const std::filesystem::path& path);

/// The one spelling of an absolute path: links, and on Windows case and short names, are resolved as far as
/// it exists. A path that cannot be looked at is returned as it is.
std::filesystem::path real_path(const std::filesystem::path& path);

/// Whether every user can make symbolic links.
bool has_symbolic_links();

}  // namespace interlock
