#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace interlock {

/// Has CTest itself report a program that is missing or may not be run, although the launcher exists.
///
/// An earlier test may yet build the program, and CTest must not run it without leases. So CTest is given the
/// program's path with a blank after it. That becomes a link to the launcher if the program appears, and goes
/// with this object.
class MissingPrograms {
 public:
  MissingPrograms(fs::path scratch_parent, std::string configuration)
      : scratch_parent_(std::move(scratch_parent)), configuration_(std::move(configuration)) {}
  MissingPrograms(const MissingPrograms&) = delete;
  MissingPrograms& operator=(const MissingPrograms&) = delete;
  ~MissingPrograms();

  /// What to give CTest in place of the launcher; none if the program can be run now. `from_anywhere` says
  /// that CTest may look for it from another directory.
  std::optional<std::string> command_for(const std::string& program, const std::string& directory,
                                         bool from_anywhere);

  /// Catches up with the programs that have appeared.
  void look_again();

 private:
  using Key = std::pair<std::string, std::string>;

  bool link_to_launcher(const fs::path& place);

  fs::path scratch_parent_;
  std::string configuration_;
  std::optional<ScratchFolder> scratch_;
  std::map<Key, fs::path> commands_;  ///< By program and directory
  Key last_found_;
  std::vector<fs::path> made_;  ///< Each folder before what it holds
};

}  // namespace interlock
