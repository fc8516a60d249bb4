#include "model/build_tree.hpp"

#include <fmt/core.h>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "model/cmake_text.hpp"
#include "platform/process.hpp"
#include "process/capture.hpp"

namespace interlock {
namespace {

std::optional<fs::path> nearest_with(const fs::path& folder, const char* name) {
  for (auto at = folder;; at = at.parent_path()) {
    std::error_code unreadable;
    if (fs::exists(at / name, unreadable)) {
      return at;
    }
    if (at == at.parent_path()) {
      return std::nullopt;
    }
  }
}

Strings cache_lines(const fs::path& build) {
  const auto file = build / "CMakeCache.txt";
  return fs::exists(file) ? split(read_file(file), "\r\n") : Strings();
}

std::string cache_value(const Strings& lines, const std::string& name, const std::string& otherwise) {
  for (const auto& line : lines) {
    if (line.starts_with(name + ":")) {
      return line.substr(line.find('=') + 1);
    }
  }
  return otherwise;
}

fs::path top_folder_of(const fs::path& start) {
  return nearest_with(start, "CMakeCache.txt").value_or(start);
}

EnabledTree top_of(const fs::path& start, const Strings& cache) {
  return {top_folder_of(start), cache_value(cache, "CMAKE_HOME_DIRECTORY", start.string()),
          cache_value(cache, "CMAKE_PROJECT_NAME", "Project")};
}

// The program that configured the tree, which is sure to understand its files.
std::string tool_for(const Strings& cache, const std::string& variable, const std::string& name) {
  auto program = cache_value(cache, variable, "");
  if (!fs::exists(program)) {
    program = find_on_path(name).value_or("");
  }
  if (program.empty()) {
    throw UsageError(fmt::format("cannot find {} on PATH", name));
  }
  return program;
}

}  // namespace

BuildTree open_build_tree(const fs::path& folder) {
  if (!fs::exists(folder / kTestFile)) {
    throw UsageError(fmt::format("{} has no {}. Name a configured build tree with tests in --test-dir",
                                 fs::absolute(folder).string(), kTestFile));
  }
  BuildTree tree{fs::canonical(folder)};
  const auto cache = cache_lines(top_folder_of(tree.start));
  tree.top = top_of(tree.start, cache);
  tree.ctest = tool_for(cache, "CMAKE_CTEST_COMMAND", "ctest");
  tree.cmake = tool_for(cache, "CMAKE_COMMAND", "cmake");
  tree.enabled =
      read_file(tree.start / kTestFile).find("/CMakeFiles/Interlock/tree.cmake") != std::string::npos;
  return tree;
}

fs::path source_folder_of(const fs::path& start) {
  return top_of(start, cache_lines(top_folder_of(start))).source;
}

fs::path modules_folder() {
  return fs::path(own_program()).parent_path().parent_path() / "share/cmake/Interlock";
}

std::string hook_loading_code(const BuildTree& tree) {
  const EnabledTree& top = tree.top;
  return "cmake_policy(PUSH)\ncmake_policy(VERSION 3.25)\nif(NOT COMMAND _interlock_add_tree)\n" +
         cmake_call("set", {"_interlock_program", own_program()}) +
         cmake_call("include", {(modules_folder() / "detail/ctest_hook.cmake").generic_string()}) +
         cmake_call("_interlock_add_tree",
                    {top.build.generic_string(), top.source.generic_string(), top.project, "", "", ""}) +
         cmake_call("set", {"_interlock_start", tree.start.generic_string()}) +
         "endif()\ncmake_policy(POP)\n";
}

Recording record_tests(const BuildTree& tree, const std::string& configuration,
                       std::optional<CtestProbe> probe) {
  const ScratchFolder scratch;
  // In the tree itself, a listing would overwrite the log of the last run.
  write_file(scratch.path() / kTestFile, hook_loading_code(tree) + "subdirs(\"${_interlock_start}\")\n");
  const auto file = scratch.path() / "recording";
  probe = probe.value_or(CtestProbe{{tree.ctest}, {}, own_environment()});
  set_variable(probe->environment, kRecordOnlyVariable, file.string());
  const auto listing =
      probe->list(scratch.path(), configuration.empty() ? Strings() : Strings{"-C", configuration});
  if (!listing.succeeded || !fs::exists(file)) {
    throw UsageError(
        fmt::format("ctest cannot read the tests of {}:\n{}", tree.start.string(), listing.errors));
  }
  return parse_recording(read_file(file), tree.start);
}

std::string build_type_of(const fs::path& build) {
  const auto cache = cache_lines(build);
  const bool single = cache_value(cache, "CMAKE_CONFIGURATION_TYPES", "").empty();
  return single ? cache_value(cache, "CMAKE_BUILD_TYPE", "") : "";
}

fs::path workspace_of(const fs::path& source) {
  const auto resolved = fs::weakly_canonical(source);
  return nearest_with(resolved, ".git").value_or(resolved);
}

std::string commit_of(const fs::path& workspace) {
  const auto git = fs::exists(workspace / ".git") ? find_on_path("git") : std::nullopt;
  if (!git) {
    return {};
  }
  const auto head = capture({*git, "rev-parse", "--verify", "-q", "HEAD"}, own_environment(),
                            workspace.string(), 5 * kSecond);
  return head.succeeded() ? trim(head.output) : "";
}

}  // namespace interlock
