#include "lease/lock_folder.hpp"

#include <fmt/core.h>

#include <system_error>

#include "base/environment.hpp"
#include "base/error.hpp"

namespace interlock {
namespace {

std::string fault_of(const LockFolder& folder) {
  const FolderFacts& facts = folder.facts;
  if (facts.on_network) {
    return "is on a network or FUSE file system, where locks cannot be trusted";
  }
  if (folder.is_default && facts.is_link) {
    return "is a link, which someone else could have planted";
  }
  if (folder.is_default && !facts.owned_by_user) {
    return "belongs to another user";
  }
  if (folder.is_default && (facts.group_writable || facts.world_writable)) {
    return "can be written by other users";
  }
  if (!facts.is_link && !facts.owned_by_user && !facts.group_writable && !facts.world_writable) {
    return "belongs to another user and is not group-writable";
  }
  return {};
}

}  // namespace

LockFolder open_lock_folder() {
  const auto named = environment_value("INTERLOCK_LOCK_DIR");
  LockFolder folder{named ? fs::path(*named) : default_lock_folder(), !named};
  // ctest changes folder as it reads a tree, so a relative path would name a different one in each.
  if (!folder.path.is_absolute()) {
    throw UsageError(
        fmt::format("INTERLOCK_LOCK_DIR must be an absolute path, not '{}'", folder.path.string()));
  }
  try {
    folder.path = (folder.path / "").lexically_normal().parent_path();
    fs::create_directories(folder.path.parent_path());
    folder.facts = make_private_folder(folder.path);
    if (const auto fault = fault_of(folder); !fault.empty()) {
      throw Error(fmt::format("the lock folder {} {}. Remove it, or name another in INTERLOCK_LOCK_DIR",
                              folder.path.string(), fault));
    }
    folder.path = fs::canonical(folder.path);
    ensure_shared_folder(folder.runs());
  } catch (const std::system_error& error) {
    throw Error(fmt::format("cannot use the lock folder {}: {}", folder.path.string(), error.what()));
  }
  return folder;
}

}  // namespace interlock
