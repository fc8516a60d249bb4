#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace interlock {

/// A test preset, for the few of its fields that CTest cannot be asked about.
class TestPreset {
 public:
  /// None if `folder` has no such preset. `file` is --presets-file, or empty. `environment` is the one with
  /// which ctest was started.
  static std::optional<TestPreset> find(const std::string& name, const fs::path& folder, const fs::path& file,
                                        const Strings& environment);

  /// Where ctest has to start to read it.
  const fs::path& folder() const { return folder_; }

  bool has_same_text(const TestPreset& other) const { return presets_ == other.presets_; }

  /// Its own value at a JSON pointer, else the nearest that it inherits, else null.
  Json field(const std::string& pointer) const { return field_of(name_, Json::json_pointer(pointer), 0); }
  /// A string field with its macros expanded; empty for any other.
  std::string text(const std::string& pointer) const;

 private:
  TestPreset(std::string name, fs::path folder, Strings environment)
      : name_(std::move(name)), folder_(std::move(folder)), environment_(std::move(environment)) {}

  void read(const fs::path& file);
  Json field_of(const std::string& name, const Json::json_pointer& pointer, int depth) const;
  std::string expand(std::string text, const fs::path& file) const;
  std::string variable(const std::string& space, const std::string& name) const;

  std::string name_;
  fs::path folder_;
  Strings environment_;
  std::vector<fs::path> files_;
  std::map<std::string, Json> presets_;
};

}  // namespace interlock
