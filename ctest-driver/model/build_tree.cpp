#include "model/build_tree.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "model/cmake_cache.hpp"
#include "model/cmake_text.hpp"
#include "model/program_lookup.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"
#include "process/capture.hpp"

namespace interlock {
namespace {

constexpr const char* kTreeFile = "CMakeFiles/Interlock/tree.cmake";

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

fs::path top_folder_of(const fs::path& start) {
  return nearest_with(start, kCacheFile).value_or(start);
}

EnabledTree top_of(const fs::path& start, const CmakeCache& cache) {
  return {top_folder_of(start), cache.value("CMAKE_HOME_DIRECTORY", start.string()),
          cache.value("CMAKE_PROJECT_NAME", "Project")};
}

// Reads it from what modules/detail/tree.cmake.in became. Empty if the tree has no such file.
fs::path program_of(const BuildTree& tree) {
  const fs::path file = tree.top.build / kTreeFile;
  std::string program;
  if (fs::exists(file) &&
      RE2::PartialMatch(read_file(file), R"re(set\(_interlock_program "(.*)"\))re", &program)) {
    RE2::GlobalReplace(&program, R"(\\(.))", R"(\1)");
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
  const CmakeCache cache(top_folder_of(tree.start));
  tree.top = top_of(tree.start, cache);
  tree.ctest = cache.ctest();
  tree.cmake = cache.cmake();
  tree.enabled = read_file(tree.start / kTestFile).find(std::string("/") + kTreeFile) != std::string::npos;
  return tree;
}

// Only the program can tell its release, since an upgrade in place leaves the tree's files as they are.
void require_same_release(const BuildTree& tree) {
  const fs::path program = program_of(tree);
  // The hook says what to do about one that has gone.
  if (std::error_code gone; fs::equivalent(program, own_program(), gone) || !fs::exists(program, gone)) {
    return;
  }
  const Captured asked = capture({program.string(), "--version"}, own_environment());
  const std::string release = trim(asked.output);
  if (asked.succeeded() && release != "interlock " INTERLOCK_VERSION) {
    throw UsageError(fmt::format(
        "{} uses {}, and this is {}. Run {} instead, or have the tree use this installation: with "
        "'interlock enable' if it is injected, or else through the project's find_package() or FetchContent",
        tree.top.build.string(), release, INTERLOCK_VERSION, program.string()));
  }
}

fs::path source_folder_of(const fs::path& start) {
  return top_of(start, CmakeCache(top_folder_of(start))).source;
}

fs::path modules_folder() {
  return installed_path("share/cmake/Interlock");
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
  const CmakeCache cache(build);
  const bool single = cache.value("CMAKE_CONFIGURATION_TYPES").empty();
  return single ? cache.value("CMAKE_BUILD_TYPE") : "";
}

fs::path workspace_of(const fs::path& source) {
  const auto resolved = real_path(source);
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
