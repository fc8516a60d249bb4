#include "model/program_lookup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.hpp"
#include "platform/process.hpp"

namespace interlock {
namespace {

std::optional<std::string> existing_file(const fs::path& path) {
  std::array candidates{path, fs::path(path.string() + program_suffix())};
  // Of `tool` and `tool.exe`, Windows can start only the second.
  if (!path.has_extension()) {
    std::ranges::reverse(candidates);
  }
  for (const auto& candidate : candidates) {
    std::error_code absent;
    if (const auto status = fs::status(candidate, absent); fs::exists(status) && !fs::is_directory(status)) {
      return candidate.lexically_normal().string();
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_in_configurations(const fs::path& program, const fs::path& directory,
                                                  const std::string& configuration) {
  if (auto found = existing_file(directory / program)) {
    return found;
  }
  std::vector<fs::path> candidates;
  if (configuration.empty()) {
    for (const char* usual :
         {"Release", "Debug", "MinSizeRel", "RelWithDebInfo", "Deployment", "Development"}) {
      candidates.push_back(program.parent_path() / usual / program.filename());
    }
  } else {
    candidates = {program.parent_path() / configuration / program.filename(),
                  configuration / program.relative_path()};
  }
  for (const auto& candidate : candidates) {
    if (auto found = existing_file(directory / candidate)) {
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace

fs::path installed_path(const std::string& within_prefix) {
  fs::path path = fs::path(own_program()).parent_path().parent_path() / within_prefix;
  if (!fs::exists(path)) {
    throw Error(
        fmt::format("{} is missing. Install Interlock again, with bin, libexec and share side by side. To "
                    "have the program in another folder, make a link to it",
                    path.string()));
  }
  return path;
}

std::string launcher_path() {
  return installed_path("libexec/interlock/interlock-launch" + program_suffix()).generic_string();
}

std::optional<std::string> find_test_program(const std::string& program, const fs::path& directory,
                                             const std::string& configuration) {
  const fs::path path(program);
  auto found = find_in_configurations(path, directory, configuration);
  if (!found && path.is_absolute()) {
    found = find_in_configurations(path.relative_path(), directory, configuration);
  }
  return found || path.has_parent_path() ? found : find_on_path(program);
}

}  // namespace interlock
