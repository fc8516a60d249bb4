#include "platform/private_temp-posix.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "platform/errors-posix.hpp"

namespace interlock {
namespace {

constexpr mode_t kOpenToAll = S_ISVTX | ACCESSPERMS;

std::string parent_of(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

bool is_beneath_any(std::string path, const std::set<std::string>& folders) {
  while (!path.empty() && !folders.contains(path)) {
    path = parent_of(path);
  }
  return !path.empty();
}

// A descriptor reaches its file after a mount has covered the path. None if the file is missing.
Handle pin_path(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_PATH | O_CLOEXEC);
  return descriptor < 0 && errno == ENOENT ? Handle() : opened(descriptor, "cannot open " + path);
}

void bind_onto(const Handle& source, const std::string& target) {
  const std::string link = "/proc/self/fd/" + std::to_string(fd(source));
  if (::mount(link.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0) {
    throw_errno("cannot mount " + target);
  }
}

void make_mount_point(const Handle& source, const std::string& path) {
  struct stat facts {};
  ::fstat(fd(source), &facts);
  if ((S_ISDIR(facts.st_mode) ? ::mkdir(path.c_str(), 0) : ::mknod(path.c_str(), S_IFREG, 0)) != 0) {
    throw_errno("cannot make a place for " + path);
  }
}

}  // namespace

const std::vector<std::string>& temp_folders() {
  static const std::vector<std::string> folders = [] {
    std::set<std::string> real;
    for (const char* name : {"/tmp", "/var/tmp", "/dev/shm"}) {
      std::error_code absent;
      real.insert(std::filesystem::canonical(name, absent));
    }
    real.erase("");
    return std::vector(real.begin(), real.end());
  }();
  return folders;
}

PrivateTemp::PrivateTemp(const SandboxLayout& layout)
    : store(layout.store), replaced(temp_folders().begin(), temp_folders().end()) {
  std::erase_if(replaced, [&](const std::string& folder) { return layout.kept.contains(folder); });
  const auto make_up_from = [&](std::string folder) {
    for (; !replaced.contains(folder); folder = parent_of(folder)) {
      made.insert(folder);
    }
  };
  for (const std::string& path : layout.kept) {
    if (is_beneath_any(path, replaced) && !is_beneath_any(parent_of(path), layout.kept)) {
      kept.insert(path);
      make_up_from(parent_of(path));
    }
  }
  for (const std::string& folder : layout.made) {
    if (is_beneath_any(folder, replaced) && !is_beneath_any(folder, kept)) {
      make_up_from(folder);
    }
  }
}

void PrivateTemp::mount_all() const {
  // The machine's later mounts, such as an automounter's, still come in. None of these goes out.
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) {
    throw_errno("cannot make mounts private");
  }
  ::umask(0);
  std::map<std::string, Handle> sources;
  for (const std::string& path : kept) {
    // It may have gone since it was listed, as a display's socket does.
    if (Handle source = pin_path(path)) {
      sources[path] = std::move(source);
    }
  }
  for (const std::string& folder : replaced) {
    // Temp files may be large, so only shared memory is kept in memory.
    if (!folder.ends_with("/shm")) {
      const std::string on_disk = store + "/" + std::to_string(sources.size());
      if (::mkdir(on_disk.c_str(), kOpenToAll) != 0) {
        throw_errno("cannot make " + on_disk);
      }
      sources[folder] = pin_path(on_disk);
    }
  }
  for (const std::string& folder : replaced) {
    if (sources.contains(folder)) {
      bind_onto(sources[folder], folder);
    } else if (::mount("tmpfs", folder.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, nullptr) != 0) {
      throw_errno("cannot mount " + folder);
    }
  }
  // A test that changes to another user must still be able to make its X socket, or to pass through.
  for (const std::string& folder : made) {
    if (::mkdir(folder.c_str(), kOpenToAll) != 0) {
      throw_errno("cannot make " + folder);
    }
  }
  for (const std::string& path : kept) {
    if (const auto source = sources.find(path); source != sources.end()) {
      make_mount_point(source->second, path);
      bind_onto(source->second, path);
    }
  }
}

}  // namespace interlock
