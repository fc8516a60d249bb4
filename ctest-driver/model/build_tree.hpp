#pragma once

#include <array>
#include <optional>
#include <string>

#include "model/ctest_probe.hpp"
#include "model/recording.hpp"

/// A configured build tree, seen from outside ctest.
namespace interlock {

/// Names the file to which the hook writes its recording, instead of running anything.
constexpr const char* kRecordOnlyVariable = "INTERLOCK_RECORD_ONLY";

constexpr const char* kTestFile = "CTestTestfile.cmake";
inline constexpr std::array kDashboardFiles{"CTestConfiguration.ini", "DartConfiguration.tcl"};

struct BuildTree {
  fs::path start;   ///< The folder that was named
  EnabledTree top;  ///< From the nearest CMakeCache.txt at or above it
  std::string ctest;
  std::string cmake;
  bool enabled = false;  ///< Its test file loads the hook
};

/// Throws UsageError if the folder has no test file.
BuildTree open_build_tree(const fs::path& folder);

/// Throws UsageError if the tree loads an installation of another release, which could not read this one's
/// requests.
void require_same_release(const BuildTree& tree);

/// The source folder of the tree around this folder.
fs::path source_folder_of(const fs::path& start);

/// Throws Error if it is missing.
fs::path modules_folder();

/// The code with which a test file loads the hook for a tree that may not have Interlock.
std::string hook_loading_code(const BuildTree& tree);

/// Has ctest read the tree's test files, and starts no test. `probe` may add a preset.
Recording record_tests(const BuildTree& tree, const std::string& configuration,
                       std::optional<CtestProbe> probe = {});

/// The CMAKE_BUILD_TYPE in the cache of a single-config tree; otherwise empty.
std::string build_type_of(const fs::path& build);

/// The nearest folder holding .git at or above this one, else this one, with links resolved.
fs::path workspace_of(const fs::path& source);

/// The commit that is checked out there; empty if git does not tell.
std::string commit_of(const fs::path& workspace);

}  // namespace interlock
