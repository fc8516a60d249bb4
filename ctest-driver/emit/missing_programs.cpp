#include "emit/missing_programs.hpp"

#include "model/program_lookup.hpp"
#include "platform/files.hpp"
#include "platform/process.hpp"

namespace interlock {

MissingPrograms::~MissingPrograms() {
  for (auto path = made_.rbegin(); path != made_.rend(); ++path) {
    std::error_code in_use;
    fs::remove(*path, in_use);
  }
}

std::optional<std::string> MissingPrograms::command_for(const std::string& program,
                                                        const std::string& directory, bool from_anywhere) {
  Key key{program, directory};
  if (program == kNotAvailable || key == last_found_) {
    return std::nullopt;
  }
  if (!commands_.contains(key)) {
    const auto found = find_test_program(program, directory, configuration_);
    if (found && may_be_run(*found)) {
      last_found_ = std::move(key);
      return std::nullopt;
    }
    fs::path& command = commands_[key] = program + " " + program_suffix();
    if (found) {
      // CTest has to fail to start something, and the program's own folder may be among the sources.
      if (!scratch_) {
        scratch_.emplace(scratch_parent_);
      }
      command = scratch_->path() / std::to_string(commands_.size()) / fs::path(program).filename();
      fs::create_directory(command.parent_path());
      create_new_file(command);
    } else if (std::error_code unreadable; fs::is_symlink(directory / command, unreadable)) {
      fs::remove(directory / command, unreadable);  // A run that was killed has left it
    }
  }
  return (from_anywhere ? directory / commands_[key] : commands_[key]).generic_string();
}

bool MissingPrograms::link_to_launcher(const fs::path& place) {
  std::error_code failed;
  if (fs::is_symlink(place, failed)) {
    return true;
  }
  fs::path folder;
  for (const fs::path& part : place.parent_path()) {
    if (fs::create_directory(folder /= part, failed)) {
      made_.push_back(folder);
    }
  }
  if (scratch_ && place.parent_path().parent_path() == scratch_->path()) {
    fs::remove(place, failed);
  }
  fs::create_symlink(launcher_path(), place, failed);
  if (!failed) {
    made_.push_back(place);
  }
  return !failed;
}

// Each link is checked every time, since another run in the tree may have made it and ended.
void MissingPrograms::look_again() {
  for (const auto& [key, command] : commands_) {
    const auto& [program, directory] = key;
    const auto found = find_test_program(program, directory, configuration_);
    // CTest also looks for an absolute path beneath the working directory.
    if (found && may_be_run(*found) && !link_to_launcher(directory / command)) {
      link_to_launcher(directory / command.relative_path());
    }
  }
}

}  // namespace interlock
