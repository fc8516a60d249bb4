#include "cli/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <memory>

#include "base/machine_config.hpp"
#include "base/shell_word.hpp"
#include "cli/evidence_choice.hpp"
#include "cli/runs_elsewhere.hpp"
#include "platform/accounts.hpp"
#include "platform/machine_folders.hpp"
#include "platform/sandbox.hpp"

namespace interlock {
namespace {

constexpr const char* kUsualMachineFolder = "/var/lib/interlock";

std::uint32_t group_for_setup(const std::string& name) {
  if (machine_config_file().empty()) {
    throw UsageError(
        "setup is only for Linux. Here, make a folder in which all users may modify files, "
        "and name it in the system variable INTERLOCK_LOCK_DIR");
  }
  const auto group = find_group(name);
  if (!group) {
    throw UsageError(
        fmt::format("there is no group '{}'. Make it with: sudo groupadd {}", name, shell_word(name)));
  }
  if (!runs_as_root()) {
    throw Error("only root can set up the machine. Run: sudo interlock setup --group " + shell_word(name));
  }
  return *group;
}

// A slip in lockDir must not open some other folder to the group.
void refuse_folder_with_other_files(const fs::path& folder) {
  if (std::ranges::count(temp_folders(), folder.string()) > 0) {
    throw Error(fmt::format("{} is for everyone's files. Give lockDir a folder of its own", folder.string()));
  }
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (!is_folder_of_runs(entry.path()) && name != "history" && name != "durations" &&
        name != "lost+found" && !name.starts_with(".draft-")) {
      throw Error(
          fmt::format("{} holds '{}', which Interlock did not make. Move that away, or name another "
                      "folder as lockDir in {}",
                      folder.string(), name, machine_config_file().string()));
    }
  }
}

void refuse_folder_out_of_reach(const fs::path& folder, std::uint32_t group) {
  fs::path above;
  for (const fs::path& part : folder.parent_path()) {
    if (above /= part; !lets_group_pass(above, group)) {
      throw Error(
          fmt::format("the group could not reach {}, since it may not enter {}. "
                      "Allow that, or name another folder as lockDir in {}",
                      folder.string(), above.string(), machine_config_file().string()));
    }
  }
}

// Returns its real path.
fs::path make_machine_folder(const fs::path& named, std::uint32_t group) {
  const fs::path path = normal_folder(named);
  fs::create_directories(path.parent_path());
  refuse_folder_out_of_reach(path, group);
  refuse_folder_out_of_reach(fs::weakly_canonical(path), group);
  if (const auto fault = fault_of_machine_folder(path, make_private_folder(path)); !fault.empty()) {
    throw Error(fmt::format("{} {}. Remove it, or name another folder as lockDir in {}", path.string(), fault,
                            machine_config_file().string()));
  }
  fs::path folder = fs::canonical(path);
  refuse_folder_with_other_files(folder);
  open_folder_to_group(folder, group);
  return folder;
}

// The folder is ready before the file names it, so a run that starts meanwhile finds both or neither.
fs::path configure_machine(std::uint32_t group) {
  using enum fs::perms;
  make_new_files_public();
  MachineConfig config = read_machine_config().value_or(MachineConfig());
  fs::path folder = make_machine_folder(config.lock_dir.value_or(kUsualMachineFolder), group);
  const fs::path file = machine_config_file();
  fs::create_directories(file.parent_path());
  fs::permissions(file.parent_path(), group_read | group_exec | others_read | others_exec,
                  fs::perm_options::add);
  if (!only_root_can_write(file.parent_path())) {
    throw Error(fmt::format("{} can be changed by users other than root. Remove it, and run this again",
                            file.parent_path().string()));
  }
  if (!config.lock_dir) {
    config.lock_dir = kUsualMachineFolder;
    write_machine_config(config);
  }
  fs::permissions(file, group_read | others_read, fs::perm_options::add);
  return folder;
}

bool is_emptied_or_private(const fs::path& folder) {
  const auto holds_it = [&](const std::string& temp) { return lies_in(folder.string(), temp); };
  return holds_it("/run") || std::ranges::any_of(temp_folders(), holds_it);
}

int set_up_machine(const std::string& group_name) {
  const std::uint32_t group = group_for_setup(group_name);
  LockFolder folder{.origin = LockFolder::Origin::Configuration};
  try {
    folder.path = configure_machine(group);
  } catch (const fs::filesystem_error& error) {
    throw Error(fmt::format("cannot set up {}: {}", error.path1().string(), error.code().message()));
  }
  Strings lines{fmt::format("The runs of every user in the group {} now meet in {}, as {} says.", group_name,
                            folder.path.string(), machine_config_file().string()),
                fmt::format("Add a user with: sudo usermod -aG {} <user>", shell_word(group_name)),
                "That user must then log in again, and their services must be restarted."};
  if (is_emptied_or_private(folder.path)) {
    lines.push_back(fmt::format(
        "That folder may be emptied, or hidden from services. A better lockDir is {}.", kUsualMachineFolder));
  }
  if (const auto others = find_runs_elsewhere(folder); !others.empty()) {
    lines.emplace_back();
    std::ranges::move(runs_elsewhere_lines(folder, others), std::back_inserter(lines));
  }
  for (const std::string& line : lines) {
    std::cout << printable(line) << "\n";
  }
  flush_standard_output();
  return 0;
}

}  // namespace

Verb setup_verb() {
  auto group = std::make_shared<std::string>();
  return {
      "setup",
      "As root: let the users of a group share leases on this machine",
      "It makes the lock folder /var/lib/interlock, or the lockDir of /etc/interlock/config.json, and that\n"
      "file. It keeps the file's other keys, and can be run again, also to change the group.\n"
      "Example:\n"
      "  sudo interlock setup --group ci",
      {{"--group", group.get(), "GROUP", "The group whose members may take leases", {}, true}},
      [group] { return set_up_machine(*group); }};
}

}  // namespace interlock
