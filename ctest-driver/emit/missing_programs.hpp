#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/file.hpp"

namespace interlock {

/// Has CTest itself report a program that is missing or may not be run, although the launcher exists.
///
/// An earlier test may yet build the program, and CTest must not run it without leases. So CTest is given the
/// program's path with a blank after it, and starts the test in a mirror of its directory. CTest looks even
/// for an absolute path beneath that, and there the launcher appears once the program has.
///
/// That takes symbolic links. Without them, CTest is given a path in a scratch folder, and reports that one.
class MissingPrograms {
 public:
  MissingPrograms(fs::path scratch_parent, std::string configuration)
      : scratch_parent_(std::move(scratch_parent)), configuration_(std::move(configuration)) {}

  /// What to give CTest in place of the launcher; none if the program can be run now. CTest must start the
  /// test in the mirror of `started_in`.
  std::optional<std::string> command_for(const std::string& program, const std::string& directory,
                                         const fs::path& started_in);
  /// A path that leads to the mirror, but that CTest's reports shorten to the directory itself.
  std::string mirror_of(const fs::path& directory);

  /// Catches up with the programs that have appeared.
  void look_again();

 private:
  struct Wanted {
    std::string program;
    std::string directory;
    bool operator==(const Wanted&) const = default;
  };

  const fs::path& scratch();
  fs::path in_mirror(const fs::path& path);
  void watch(const fs::path& place, const Wanted& wanted);
  /// Returns whether the program can be run.
  bool update(const fs::path& place, const Wanted& wanted) const;

  fs::path scratch_parent_;
  std::string configuration_;
  std::optional<ScratchFolder> scratch_;
  fs::path way_in_;                     ///< To the root of the mirror
  std::map<fs::path, Wanted> missing_;  ///< By the place where CTest will look
  Wanted last_found_;
};

}  // namespace interlock
