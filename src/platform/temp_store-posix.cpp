#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "platform/errors-posix.hpp"
#include "platform/machine.hpp"
#include "platform/process-posix.hpp"
#include "platform/temp_store.hpp"

namespace interlock {
namespace {

constexpr std::string_view kStorePrefix = "store-";

std::string chosen_temp_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && chosen[0] == '/' && ::access(chosen, W_OK) == 0 ? chosen : "/tmp";
}

// A lock on a folder is not seen from another machine that mounts it.
std::string folder_of_stores() {
  return chosen_temp_folder() + "/interlock-temp-" + std::to_string(::geteuid()) + "-" + host_name();
}

Handle open_folder_in(int parent, const std::string& name) {
  return Handle(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

bool is_users_alone(const Handle& folder) {
  struct stat facts {};
  return ::fstat(fd(folder), &facts) == 0 && facts.st_uid == ::geteuid() &&
         (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string path_through(const Handle& folder) {
  return "/proc/self/fd/" + std::to_string(fd(folder));
}

std::vector<std::string> names_in(const Handle& folder) {
  std::vector<std::string> names;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(path_through(folder), gone), end; !gone && entry != end;
       entry.increment(gone)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

// Returns false for a folder that has to be emptied first. A mount point is never that: rmdir calls it busy,
// also where it shows a folder of the same file system.
bool remove_entry(int parent, const std::string& name) {
  const int error = ::unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0 ? 0 : errno;
  if (error == ENOTDIR) {
    ::unlinkat(parent, name.c_str(), 0);
  }
  return error != ENOTEMPTY;
}

void remove_tree(int top, const std::string& name) {
  struct Level {
    Handle folder;
    std::vector<std::string> names;
  };
  std::vector<Level> levels;
  levels.push_back({Handle(::fcntl(top, F_DUPFD_CLOEXEC, 0)), {name}});
  while (!levels.empty()) {
    Level& level = levels.back();
    if (level.names.empty()) {
      levels.pop_back();
      if (!levels.empty()) {
        remove_entry(fd(levels.back().folder), levels.back().names.back());
        levels.back().names.pop_back();
      }
    } else if (remove_entry(fd(level.folder), level.names.back())) {
      level.names.pop_back();
    } else {
      // Tests leave read-only folders.
      ::fchmodat(fd(level.folder), level.names.back().c_str(), S_IRWXU, AT_SYMLINK_NOFOLLOW);
      Handle inner = open_folder_in(fd(level.folder), level.names.back());
      auto names = inner ? names_in(inner) : std::vector<std::string>();
      levels.push_back({std::move(inner), std::move(names)});
    }
  }
}

// Emptying the store would take from a killed run's survivors the checkout that is mounted in it.
bool is_mounted_in_a_sandbox(const std::string& store) {
  return std::ranges::any_of(names_in(open_folder_in(AT_FDCWD, "/proc")), [&](const std::string& process) {
    std::istringstream mounts(read_proc("/proc/" + process + "/mountinfo"));
    // The fourth word is the folder that a mount shows.
    for (std::string shown, rest; std::getline(mounts >> shown >> shown >> shown >> shown, rest);) {
      if (shown.find("/" + store + "/") != std::string::npos) {
        return true;
      }
    }
    return false;
  });
}

// None if it cannot be made, or another run took it for abandoned before it was locked. `path` ends in
// XXXXXX.
Handle make_locked_folder(std::string& path) {
  Handle folder = ::mkdtemp(path.data()) == nullptr ? Handle() : open_folder_in(AT_FDCWD, path);
  if (folder) {
    uninterrupted([&] { return ::flock(fd(folder), LOCK_EX); });
  }
  return folder && ::access(path.c_str(), F_OK) == 0 ? std::move(folder) : Handle();
}

}  // namespace

TempStore::TempStore() {
  // Another run may remove the folder of stores while it is empty.
  constexpr int kTries = 20;
  const std::string outer = folder_of_stores();
  for (int tried = 0; !folder_ && tried < kTries; ++tried) {
    ::mkdir(outer.c_str(), S_IRWXU);
    if (const Handle stores = open_folder_in(AT_FDCWD, outer); is_users_alone(stores)) {
      std::string made = path_through(stores) + "/" + std::string(kStorePrefix) + "XXXXXX";
      folder_ = make_locked_folder(made);
      path_ = outer + made.substr(made.rfind('/'));
    }
  }
  // Someone else has that name. This store is as private, but no later run will look for it.
  if (!folder_) {
    path_ = chosen_temp_folder() + "/interlock-XXXXXX";
    folder_ = make_locked_folder(path_);
  }
  if (!folder_) {
    throw_errno("cannot make a folder in " + chosen_temp_folder());
  }
}

TempStore::~TempStore() {
  remove_tree(fd(open_folder_in(fd(folder_), "..")), std::filesystem::path(path_).filename());
  ::rmdir(folder_of_stores().c_str());
}

void TempStore::remove(const std::string& name) const {
  remove_tree(fd(folder_), name);
}

void clear_abandoned_stores() {
  const std::string outer = folder_of_stores();
  const Handle stores = open_folder_in(AT_FDCWD, outer);
  if (!stores || !is_users_alone(stores)) {
    return;
  }
  for (const std::string& name : names_in(stores)) {
    const Handle store = name.starts_with(kStorePrefix) ? open_folder_in(fd(stores), name) : Handle();
    if (store && ::flock(fd(store), LOCK_EX | LOCK_NB) == 0 && !is_mounted_in_a_sandbox(name)) {
      remove_tree(fd(stores), name);
    }
  }
  ::rmdir(outer.c_str());
}

}  // namespace interlock
