#include "cli/injection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "model/build_tree.hpp"
#include "model/cmake_text.hpp"
#include "platform/files.hpp"
#include "process/capture.hpp"

namespace interlock {
namespace {

fs::path configured_top(const fs::path& folder) {
  const fs::path named = real_path(fs::absolute(folder));
  fs::path made_in = CmakeCache(named).value("CMAKE_CACHEFILE_DIR");
  if (!made_in.empty()) {
    if (real_path(made_in) != named) {
      throw UsageError(
          fmt::format("{} was configured as {}, and CMake cannot configure a tree that has moved",
                      named.string(), made_in.string()));
    }
    return made_in;
  }
  for (fs::path above = named.parent_path(); above != above.parent_path(); above = above.parent_path()) {
    if (fs::exists(named) && fs::exists(above / kCacheFile)) {
      throw UsageError(
          fmt::format("{} is inside the build tree {}. Name that, since the setting is for all of it",
                      named.string(), above.string()));
    }
  }
  throw UsageError(
      fmt::format("{} is not a configured build tree. Run cmake first, and name the folder that has {}",
                  named.string(), kCacheFile));
}

// Trees that are built inside this one have settings of their own.
std::vector<fs::path> own_subfolders(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.is_directory(unreadable) && !entry.is_symlink() && entry.path().filename() != "CMakeFiles" &&
        !fs::exists(entry.path() / kCacheFile, unreadable)) {
      found.push_back(entry.path());
    }
  }
  return found;
}

// A project may enable testing only in subfolders. Of their answers, yes beats no, and no beats none.
std::optional<bool> loads_hook_in(const fs::path& folder) {
  if (std::error_code unreadable; fs::exists(folder / kTestFile, unreadable)) {
    return open_build_tree(folder).enabled;
  }
  std::optional<bool> loads;
  for (const fs::path& below : own_subfolders(folder)) {
    loads = std::max(loads, loads_hook_in(below));
  }
  return loads;
}

// Undoes modules/detail/extend_custom.cmake.
void restore_custom_file(const fs::path& file) {
  const std::string first_line = "if(NOT _interlock_in_custom)";
  std::string content = read_file(file);
  // On Windows, CMake wrote CR LF.
  const std::string line_end = content.find(first_line + "\r\n") == std::string::npos ? "\n" : "\r\n";
  const std::string last_line = "\nendif()" + line_end;
  const auto first = content.find(first_line + line_end);
  const auto last = content.find(last_line, first);
  if (last == std::string::npos) {
    return;
  }
  content.erase(first, last + last_line.size() - first);
  if (content.ends_with(line_end)) {
    content.resize(content.size() - line_end.size());
  }
  const bool was_made_for_the_lines =
      content.find('\n') == std::string::npos && content.ends_with("/CTestCustom.ctest\" OPTIONAL)");
  if (was_made_for_the_lines) {
    fs::remove(file);
  } else {
    write_file(file, content);
  }
}

void restore_custom_files(const fs::path& folder) {
  if (std::error_code unreadable; fs::is_regular_file(folder / "CTestCustom.cmake", unreadable)) {
    restore_custom_file(folder / "CTestCustom.cmake");
  }
  for (const fs::path& below : own_subfolders(folder)) {
    restore_custom_files(below);
  }
}

}  // namespace

InjectableTree::InjectableTree(const fs::path& folder)
    : build_(configured_top(folder)), first_cache_(read_file(build_ / kCacheFile)) {}

std::string InjectableTree::injected_file() const {
  const CmakeCache entries = cache();
  for (const char* variable : {"CMAKE_PROJECT_TOP_LEVEL_INCLUDES", "INTERLOCK_INJECT"}) {
    for (const std::string& file : expand_list(entries.value(variable))) {
      if (file.ends_with("InterlockInject.cmake")) {
        return file;
      }
    }
  }
  return {};
}

std::optional<bool> InjectableTree::loads_hook() const {
  return loads_hook_in(build_);
}

void InjectableTree::configure(Strings options) const {
  const std::string cmake = cache().cmake();
  options.insert(options.begin(), cmake);
  options.push_back(build_.string());
  if (const auto ran = capture(options, own_environment()); !ran.succeeded()) {
    throw Error(fmt::format("{} cannot configure {}:\n{}", cmake, build_.string(), trim(ran.errors)));
  }
}

bool InjectableTree::restore() const try {
  write_file(build_ / kCacheFile, first_cache_);
  configure({});
  return true;
} catch (const Error&) {
  write_file(build_ / kCacheFile, first_cache_);
  return false;
}

void InjectableTree::remove_traces() const {
  if (!injected_file().empty()) {
    return;
  }
  // An injection that was taken back by hand leaves the guard in the cache until CMake has run.
  if (read_file(build_ / kCacheFile).find("/InterlockGuard.cmake") == std::string::npos) {
    fs::remove(build_ / "InterlockGuard.cmake");
  }
  if (!loads_hook().value_or(false)) {
    restore_custom_files(build_);
    fs::remove_all(build_ / "CMakeFiles/Interlock");
    fs::remove_all(build_ / ".cmake/api/v1/query/client-interlock");
  }
}

}  // namespace interlock
