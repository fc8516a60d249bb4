#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "base/text.hpp"
#include "plan/isolation.hpp"

/// What the hook saw as ctest read its test files.
namespace interlock {

struct Property {
  std::string key;
  std::string value;
};

struct RecordedTest {
  std::string name;
  Strings command;
  std::string folder;  ///< Of the test file that added it
  /// In the order set. Setting one for a name reaches every earlier test of that name.
  std::vector<Property> properties;
  /// How many were set before the next test of its name was added.
  std::size_t own_properties = std::string::npos;
  Strings folder_labels;

  /// The value set last, or null.
  const std::string* last(std::string_view key) const;
  bool flag(std::string_view key) const;
  /// The elements of every value set.
  Strings all(std::string_view key) const;
  /// Relative paths are from `start`, where ctest runs.
  std::string working_directory(const fs::path& start) const;
};

struct EnabledTree {
  fs::path build;
  fs::path source;
  std::string project;
  bool strict = false;
  bool has_declarations = false;  ///< Resources, programs or adopting suites
  IsolationDefaults isolation;
};

struct CmakeVersion {
  int major = 0;
  int minor = 0;
  int patch = 0;
  auto operator<=>(const CmakeVersion&) const = default;

  static CmakeVersion parse(std::string_view text);
};

struct Recording {
  std::vector<RecordedTest> tests;
  std::vector<EnabledTree> trees;
  CmakeVersion version;
  std::string configuration;
  std::string spec_file;  ///< CTEST_RESOURCE_SPEC_FILE
  bool custom_was_replaced = false;
};

/// `start` is the folder in which ctest began. Throws Error if the text is cut short or malformed.
Recording parse_recording(std::string_view text, const fs::path& start);

}  // namespace interlock
