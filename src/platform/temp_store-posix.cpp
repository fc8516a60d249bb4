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

// A lock on a folder is not seen from another machine that mounts it.
std::string folder_of_stores() {
  const char* chosen = std::getenv("TMPDIR");
  const bool is_usable = chosen != nullptr && chosen[0] == '/' && ::access(chosen, W_OK) == 0;
  return std::string(is_usable ? chosen : "/tmp") + "/interlock-temp-" + std::to_string(::geteuid()) + "-" +
         host_name();
}

Handle open_folder_in(int parent, const std::string& name) {
  return Handle(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

bool is_users_alone(const Handle& folder) {
  struct stat facts {};
  return ::fstat(fd(folder), &facts) == 0 && facts.st_uid == ::geteuid() &&
         (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool is_still_linked(const Handle& folder) {
  struct stat facts {};
  return ::fstat(fd(folder), &facts) == 0 && facts.st_nlink > 0;
}

std::vector<std::string> names_in(const Handle& folder) {
  std::vector<std::string> names;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry("/proc/self/fd/" + std::to_string(fd(folder)), gone), end;
       !gone && entry != end; entry.increment(gone)) {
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

}  // namespace

// Another run may remove the outer folder while it is empty, or the store before it is locked.
TempStore::TempStore() {
  const std::string outer = folder_of_stores();
  while (!folder_ || !is_still_linked(folder_)) {
    if (::mkdir(outer.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
      throw_errno("cannot make " + outer);
    }
    const Handle stores = open_folder_in(AT_FDCWD, outer);
    if (!stores && errno == ENOENT) {
      continue;
    }
    if (!stores && errno != ENOTDIR && errno != EACCES) {
      throw_errno("cannot make " + outer);
    }
    if (!stores || !is_users_alone(stores)) {
      throw std::runtime_error(outer + " is not a folder of this user's alone. Remove it, or set TMPDIR");
    }
    std::string through_handle =
        "/proc/self/fd/" + std::to_string(fd(stores)) + "/" + std::string(kStorePrefix) + "XXXXXX";
    folder_ =
        ::mkdtemp(through_handle.data()) == nullptr ? Handle() : open_folder_in(AT_FDCWD, through_handle);
    if (folder_ ? uninterrupted([&] { return ::flock(fd(folder_), LOCK_EX); }) != 0 : errno != ENOENT) {
      throw_errno("cannot make a folder in " + outer);
    }
    path_ = outer + through_handle.substr(through_handle.rfind('/'));
  }
}

TempStore::~TempStore() {
  const std::filesystem::path path(path_);
  remove_tree(fd(open_folder_in(fd(folder_), "..")), path.filename());
  ::rmdir(path.parent_path().c_str());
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
