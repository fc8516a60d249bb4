#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "evidence/run_plan.hpp"

namespace interlock {

struct TargetDependency {
  std::string name;
  bool ordering_only = false;  ///< From add_dependencies
};

/// A CMake target. Paths are absolute.
struct Target {
  std::string type;
  std::vector<fs::path> sources;  ///< Without generated ones
  std::vector<TargetDependency> dependencies;
  fs::path file;  ///< Where it was added; may be empty
  int line = 0;
};

/// A build tree's targets in one configuration, from the CMake File API's reply. A target's file is parsed
/// only when the target is asked for. Every member throws Error if the reply is damaged.
class CodeModel {
 public:
  /// Empty if the tree has no reply with a code model.
  static std::optional<CodeModel> read(const fs::path& build_dir, const std::string& configuration);

  Strings target_names() const;
  bool has_target(const std::string& name) const { return files_.contains(name); }
  const Target& target(const std::string& name);

  /// The targets whose artifacts, built or not, a job's command names.
  Strings targets_named_by(const PlannedJob& job) const;

 private:
  void add_target(const std::string& name, const std::string& id, const fs::path& file);
  Target read_target(const fs::path& file) const;

  fs::path source_dir_;
  fs::path build_dir_;
  std::string configuration_;
  std::map<std::string, fs::path> files_;           ///< By target name
  std::map<std::string, std::string> names_;        ///< By the File API's id
  std::map<std::string, std::string> by_artifact_;  ///< Target names by artifact path
  std::map<std::string, Target> targets_;
};

}  // namespace interlock
