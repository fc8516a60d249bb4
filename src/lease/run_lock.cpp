#include "lease/run_lock.hpp"

#include <fmt/core.h>

#include <algorithm>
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
// Every protocol, past and future, must keep these two.
constexpr std::int64_t kFirstProtocol = std::int64_t{1} << 62;
constexpr int kProtocols = 1000;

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

FolderMark leave_mark(const RunAddress& address, bool on_parent, RunLock::Role role) {
  const auto place = mark_place(address, on_parent);
  FolderMark mark(place.folder, place.own);
  if (role == RunLock::Role::First &&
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

file_lock share_lock(const fs::path& path, RunLock::Role role) {
  if (role == RunLock::Role::First) {
    ensure_shared_file(path);
  }
  file_lock lock = open_lock(path);
  lock.lock_sharable();
  return lock;
}

// Each build leaves its own mark and then looks for the others', so of two that start together, one sees the
// other. Looking takes no lock, so runs that look at the same moment do not mistake each other for a holder.
FolderMark mark_protocol(const LockFolder& folder, RunLock::Role role) {
  FolderMark mark(folder.path, kFirstProtocol + kLockProtocol);
  const auto other_up_to = [&](std::int64_t last) {
    return mark.others_between(kFirstProtocol,
                               kFirstProtocol + std::min<std::int64_t>(last, kLockProtocol - 1)) ||
           mark.others_between(kFirstProtocol + kLockProtocol + 1, kFirstProtocol + last);
  };
  if (role == RunLock::Role::First && other_up_to(kProtocols)) {
    for (int other = 0; other <= kProtocols; ++other) {
      if (other_up_to(other)) {
        throw Error(fmt::format(
            "the lock folder {} is in use by an Interlock build with lock protocol {}, and this one has "
            "protocol {}. Wait for its runs to end, or use one version on this machine",
            folder.path.string(), other, kLockProtocol));
      }
    }
  }
  return mark;
}

}  // namespace

struct RunLock::Locks {
  Locks(const RunAddress& address, Role role) {
    marks.push_back(mark_protocol(address.folder, role));
    marks.push_back(leave_mark(address, true, role));
    marks.push_back(leave_mark(address, false, role));
    own_mark = mark_place(address, false).own;
    run = share_lock(address.lock_file(), role);
  }

  std::vector<FolderMark> marks;
  std::int64_t own_mark = 0;  ///< The number of the last of them
  file_lock run;
};

RunLock::RunLock(const RunAddress& address, Role role)
    : locks_(std::make_unique<Locks>(address, role)), wakeup_(address.wakeup_pipe(), role == Role::First) {}

// The wake-up pipe hangs up last, so that whoever it wakes finds the lock free.
RunLock::~RunLock() {
  locks_.reset();
}

bool RunLock::is_shared() const {
  return locks_->marks.back().others_between(locks_->own_mark, locks_->own_mark);
}

bool is_run_locked(const RunAddress& other) {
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
  fs::remove_all(address.heartbeats(), already_gone);
  fs::remove(address.git_head(), already_gone);
  fs::remove(address.lock_file(), already_gone);
  fs::remove(address.wakeup_pipe(), already_gone);
}

}  // namespace interlock
