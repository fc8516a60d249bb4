#include "lease/lock_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "base/error.hpp"
#include "base/machine_config.hpp"
#include "base/shell_word.hpp"
#include "base/text.hpp"
#include "lease/mark_numbers.hpp"
#include "platform/accounts.hpp"
#include "platform/lock_places.hpp"
#include "platform/machine_folders.hpp"

namespace interlock {
namespace {

constexpr const char* kOnNetwork = "is on a network or FUSE file system, where locks cannot be trusted";
constexpr const char* kRunSetup = "An administrator should run: sudo interlock setup --group <name>";

std::string fault_of_own_folder(const FolderFacts& facts) {
  if (facts.on_network) {
    return kOnNetwork;
  }
  if (facts.is_link) {
    return "is a link, which someone else could have planted";
  }
  if (!facts.owned_by_user) {
    return "belongs to another user";
  }
  if (facts.group_writable || facts.world_writable) {
    return "can be written by other users";
  }
  return facts.write_denial ? "cannot be written: " + facts.write_denial.message() : "";
}

struct OwnFolder {
  fs::path path;
  FolderFacts facts;
  std::string fault;  ///< Empty if it can be used
};

OwnFolder make_own_folder(const fs::path& place) try {
  fs::path above;
  for (const fs::path& part : place.parent_path()) {
    if (above /= part; !fs::exists(above)) {
      make_private_folder(above);
    }
  }
  const FolderFacts facts = make_private_folder(place);
  const std::string fault = fault_of_own_folder(facts);
  return {fault.empty() ? fs::canonical(place) : place, facts, fault};
} catch (const std::system_error& error) {
  return {place, {}, "cannot be made: " + error.code().message()};
}

// Nobody else can leave a mark on a private folder.
bool is_own_and_in_use(const fs::path& place) {
  if (std::error_code absent; !fs::is_directory(place, absent) || !make_own_folder(place).fault.empty()) {
    return false;
  }
  const FolderMark marks(place, kOnlookerMark);
  const std::int64_t protocol = kFirstProtocolMark + kLockProtocol;
  return marks.others_between(protocol, protocol) && marks.others_between(0, kFirstParentMark - 1);
}

// An earlier release refuses a faulty one, so there is nothing to keep out of it.
fs::path former_folder_of(const Account& user) {
  const OwnFolder former = make_own_folder(first_lock_place(user.home));
  return former.fault.empty() ? former.path : fs::path();
}

// A place that someone else has taken is passed over, as all of this user's runs do alike.
LockFolder open_own_folder() {
  const Account user = own_account();
  auto places = private_lock_places(user.home);
  std::stable_partition(places.begin(), places.end(), is_own_and_in_use);
  Strings faults;
  for (const fs::path& place : places) {
    const OwnFolder own = make_own_folder(place);
    if (own.fault.empty()) {
      return {own.path, former_folder_of(user), LockFolder::Origin::Default, own.facts};
    }
    faults.push_back(place.string() + " " + own.fault);
  }
  throw Error(fmt::format("there is no place for this user's lock folder: {}. Name one in INTERLOCK_LOCK_DIR",
                          join(faults, "; ")));
}

std::string how_to_get_in(const LockFolder& folder) {
  const auto group = folder.facts.group_writable ? group_of_file(folder.path) : std::nullopt;
  if (!group || group->has_process) {
    return folder.origin == LockFolder::Origin::Configuration ? kRunSetup
                                                              : "Name another in INTERLOCK_LOCK_DIR";
  }
  const std::string user = own_account().name;
  if (group->lists_user) {
    return fmt::format(
        "It is for the group {}, which {} is in but this session is not. "
        "Log in again, or restart the service that started this",
        group->name, user);
  }
  return fmt::format("It is for the group {}, and {} is not in that group. An administrator can run: {}",
                     group->name, user, shell_command({"sudo", "usermod", "-aG", group->name, user}));
}

std::string fault_of_named_folder(const FolderFacts& facts) {
  if (facts.on_network) {
    return kOnNetwork;
  }
  if (!facts.is_link && !facts.owned_by_user && !facts.group_writable && !facts.world_writable) {
    return "belongs to another user and is not group-writable";
  }
  return {};
}

void check_named_folder(LockFolder& folder) {
  fs::create_directories(folder.path.parent_path());
  folder.facts = make_private_folder(folder.path);
  if (const auto fault = fault_of_named_folder(folder.facts); !fault.empty()) {
    throw Error(fmt::format("the lock folder {} {}. Remove it, or name another in INTERLOCK_LOCK_DIR",
                            folder.path.string(), fault));
  }
}

// If a user could make it, the first to come would own it.
void check_machine_folder(LockFolder& folder, const std::string& source) {
  const std::string subject = fmt::format("the machine's lock folder {} ({})", folder.path.string(), source);
  if (runs_as_root()) {
    fs::create_directories(folder.path.parent_path());
  } else if (!fs::exists(folder.path)) {
    throw Error(fmt::format("{} does not exist. {}", subject, kRunSetup));
  }
  folder.facts = make_private_folder(folder.path);
  if (const auto fault = fault_of_machine_folder(folder.path, folder.facts); !fault.empty()) {
    throw Error(fmt::format("{} {}. An administrator should remove it, or name another", subject, fault));
  }
}

LockFolder open_set_folder(const Setting<fs::path>& setting) {
  LockFolder folder{normal_folder(setting.value)};
  const auto refusal = [&](const std::string& why) {
    return Error(
        fmt::format("cannot use the lock folder {} ({}): {}", folder.path.string(), setting.source, why));
  };
  try {
    if (setting.is_from_file) {
      folder.origin = LockFolder::Origin::Configuration;
      check_machine_folder(folder, setting.source);
      folder.former = former_folder_of(own_account());
    } else {
      folder.origin = LockFolder::Origin::Variable;
      check_named_folder(folder);
    }
    folder.path = fs::canonical(folder.path);
  } catch (const std::system_error& error) {
    throw refusal(error.code().message());
  }
  const std::error_code& denial = folder.facts.write_denial;
  if (denial == std::errc::permission_denied) {
    throw refusal(denial.message() + ". " + how_to_get_in(folder));
  }
  if (denial == std::errc::read_only_file_system && setting.is_from_file) {
    throw refusal(denial.message() + ". A systemd service may need ReadWritePaths=" + folder.path.string());
  }
  return folder;
}

}  // namespace

LockFolder open_lock_folder() {
  const auto setting = lock_dir_setting();
  LockFolder folder = setting ? open_set_folder(*setting) : open_own_folder();
  try {
    ensure_shared_folder(folder.runs());
  } catch (const std::system_error& error) {
    throw Error(fmt::format("cannot use the lock folder {}: {}", folder.path.string(), error.what()));
  }
  return folder;
}

std::string fault_of_machine_folder(const fs::path& path, const FolderFacts& facts) {
  if (facts.on_network) {
    return kOnNetwork;
  }
  const auto is_planted = [](const fs::path& entry) {
    return !belongs_to_root(entry) && !only_root_can_write(entry.parent_path());
  };
  return is_planted(path) || is_planted(fs::canonical(path))
             ? "does not belong to root, and lies where another user could have planted it"
             : "";
}

bool is_folder_of_runs(const fs::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('v') && parse_number<int>(std::string_view(name).substr(1));
}

std::optional<fs::path> own_folder_in_use() {
  const auto places = private_lock_places(own_account().home);
  const auto used = std::ranges::find_if(places, is_own_and_in_use);
  return used == places.end() ? std::nullopt : std::optional(*used);
}

}  // namespace interlock
