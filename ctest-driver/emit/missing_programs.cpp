#include "emit/missing_programs.hpp"

#include <algorithm>

#include "base/digest.hpp"
#include "model/program_lookup.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"

namespace interlock {

std::optional<std::string> MissingPrograms::command_for(const std::string& program,
                                                        const std::string& directory,
                                                        const fs::path& started_in) {
  Wanted wanted{program, directory};
  if (program == kNotAvailable || wanted == last_found_) {
    return std::nullopt;
  }
  if (const auto found = find_test_program(program, directory, configuration_); found && may_be_run(*found)) {
    last_found_ = std::move(wanted);
    return std::nullopt;
  }
  if (!has_symbolic_links()) {
    const fs::path command = scratch() / digest_of(directory + '\n' + program) / fs::path(program).filename();
    watch(command.string() + program_suffix(), wanted);
    return command.generic_string();
  }
  // The mirror lacks the folders that a ".." would leave again.
  const fs::path path = started_in == directory ? fs::path(program) : fs::path(directory) / program;
  const bool climbs = std::count(path.begin(), path.end(), fs::path("..")) > 0;
  const fs::path command = (climbs ? path.lexically_normal() : path).string() + " " + program_suffix();
  watch(in_mirror(started_in / command.relative_path()), wanted);
  return command.generic_string();
}

void MissingPrograms::watch(const fs::path& place, const Wanted& wanted) {
  if (missing_.emplace(place, wanted).second) {
    update(place, wanted);
  }
}

const fs::path& MissingPrograms::scratch() {
  return (scratch_ ? *scratch_ : scratch_.emplace(scratch_parent_)).path();
}

fs::path MissingPrograms::in_mirror(const fs::path& path) {
  if (way_in_.empty()) {
    // As text, each ".." takes one name off, down to the root. The system instead follows the link, and
    // climbs back to the mirror.
    way_in_ = scratch() / "link";
    fs::path deep = "mirror";
    const fs::path names = way_in_.lexically_normal().relative_path();
    for (auto left = std::distance(names.begin(), names.end()); left > 0; --left) {
      deep /= ".d";
      way_in_ /= "..";
    }
    fs::create_directories(scratch() / deep);
    fs::create_directory_symlink(deep, scratch() / "link");
  }
  return scratch() / "mirror" / path.lexically_normal().relative_path();
}

std::string MissingPrograms::mirror_of(const fs::path& directory) {
  if (!has_symbolic_links()) {
    return directory.string();
  }
  fs::create_directories(in_mirror(directory));
  return (way_in_ / directory.lexically_normal().relative_path()).generic_string();
}

bool MissingPrograms::update(const fs::path& place, const Wanted& wanted) const {
  const auto found = find_test_program(wanted.program, wanted.directory, configuration_);
  if (!found) {
    return false;
  }
  fs::create_directories(place.parent_path());
  if (!may_be_run(*found)) {
    create_new_file(place);
    return false;
  }
  const fs::path draft = scratch_->path() / "launcher";
  if (has_symbolic_links()) {
    fs::create_symlink(launcher_path(), draft);
  } else {
    fs::copy_file(launcher_path(), draft);
  }
  replace_path(draft, place);
  return true;
}

void MissingPrograms::look_again() {
  std::erase_if(missing_, [&](const auto& entry) { return update(entry.first, entry.second); });
}

}  // namespace interlock
