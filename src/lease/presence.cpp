#include "lease/presence.hpp"

#include <fmt/core.h>

#include <boost/interprocess/sync/file_lock.hpp>

#include "base/digest.hpp"
#include "base/error.hpp"

namespace interlock {
namespace {

using boost::interprocess::file_lock;

// A mark's number is three fields: the lock folder's name, the ledger's epoch and the run.
constexpr int kFieldBits = 20;
constexpr std::int64_t kFieldSize = std::int64_t{1} << kFieldBits;
constexpr std::int64_t kOnlooker = std::int64_t{1} << (3 * kFieldBits + 1);

std::int64_t mark_field(std::string_view text) {
  return static_cast<std::int64_t>(stable_hash(text) % kFieldSize);
}

struct MarkPlace {
  fs::path folder;
  std::int64_t first_of_name;
  std::int64_t first_of_epoch;
  std::int64_t own;
};

// A mark on the parent outlives the folder itself. One on the folder is seen from other containers.
MarkPlace mark_place(const RunAddress& address, bool on_parent) {
  const fs::path& path = address.folder.path;
  const std::int64_t name =
      (on_parent ? mark_field(path.filename().string()) + 1 : 0) * kFieldSize * kFieldSize;
  const std::int64_t epoch = name + mark_field(address.epoch) * kFieldSize;
  return {on_parent ? path.parent_path() : path, name, epoch, epoch + mark_field(address.run)};
}

FolderMark leave_mark(const RunAddress& address, bool on_parent, Presence::Role role) {
  const auto place = mark_place(address, on_parent);
  FolderMark mark(place.folder, place.own);
  if (role == Presence::Role::First &&
      (mark.others_between(place.first_of_name, place.first_of_epoch - 1) ||
       mark.others_between(place.first_of_epoch + kFieldSize,
                           place.first_of_name + kFieldSize * kFieldSize - 1))) {
    throw Error(
        fmt::format("the lock folder {} was deleted or emptied while other runs were using it. Try again "
                    "when they have ended",
                    address.folder.path.string()));
  }
  return mark;
}

// Boost follows links, so the kind of file is checked first.
file_lock open_lock(const fs::path& path) {
  if (!fs::is_regular_file(fs::symlink_status(path))) {
    throw Error(fmt::format("the lock file {} is missing, or is a link", path.string()));
  }
  try {
    return {path.string().c_str()};
  } catch (const boost::interprocess::interprocess_exception& error) {
    throw Error(fmt::format("cannot open the lock file {}: {}", path.string(), error.what()));
  }
}

file_lock share_lock(const fs::path& path, Presence::Role role) {
  if (role == Presence::Role::First) {
    ensure_shared_file(path);
  }
  file_lock lock = open_lock(path);
  lock.lock_sharable();
  return lock;
}

fs::path protocol_lock(const LockFolder& folder) {
  return folder.path / fmt::format("protocol-{}.lock", kLockProtocol);
}

// Each build locks its own file and then tries the others', so of two that start together, one sees the
// other.
void refuse_other_protocols(const LockFolder& folder) {
  for (const auto& entry : fs::directory_iterator(folder.path)) {
    const auto name = entry.path().stem().string();
    if (name.starts_with("protocol-") && entry.path() != protocol_lock(folder) &&
        !open_lock(entry.path()).try_lock()) {
      throw Error(
          fmt::format("the lock folder {} is in use by an Interlock build with lock protocol {}, and this "
                      "one has protocol {}. "
                      "Wait for its runs to end, or use one version on this machine",
                      folder.path.string(), name.substr(name.find('-') + 1), kLockProtocol));
    }
  }
}

}  // namespace

struct Presence::Locks {
  Locks(const RunAddress& address, Role role) : protocol(share_lock(protocol_lock(address.folder), role)) {
    if (role == Role::First) {
      refuse_other_protocols(address.folder);
    }
    marks.push_back(leave_mark(address, true, role));
    marks.push_back(leave_mark(address, false, role));
    run = share_lock(address.lock_file(), role);
  }

  file_lock protocol;
  std::vector<FolderMark> marks;
  file_lock run;
};

Presence::Presence(const RunAddress& address, Role role)
    : locks_(std::make_unique<Locks>(address, role)), doorbell_(address.doorbell(), role == Role::First) {}

// The doorbell hangs up last, so that whoever it wakes finds the lock free.
Presence::~Presence() {
  locks_.reset();
}

bool is_present(const RunAddress& other) {
  try {
    return !open_lock(other.lock_file()).try_lock();
  } catch (const Error&) {
    if (fs::exists(fs::symlink_status(other.lock_file()))) {
      throw;
    }
  }
  const auto place = mark_place(other, false);
  return FolderMark(place.folder, kOnlooker).others_between(place.own, place.own);
}

void remove_run_files(const RunAddress& address) {
  std::error_code already_gone;
  fs::remove(address.lock_file(), already_gone);
  fs::remove(address.doorbell(), already_gone);
}

}  // namespace interlock
