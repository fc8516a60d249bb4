#pragma once

#include <string>

#include "base/file.hpp"
#include "platform/lock_files.hpp"

namespace interlock {

/// The version of the ledger's records and of the admission rule.
extern const int kLockProtocol;

/// The folder in which runs meet, checked and ready for use.
struct LockFolder {
  fs::path path;
  bool is_default = true;
  FolderFacts facts;

  /// Where this protocol version keeps its ledger and each run's files.
  fs::path runs() const { return path / ("v" + std::to_string(kLockProtocol)); }
};

/// INTERLOCK_LOCK_DIR, or else this user's own. Throws Error if locks there could not be trusted.
LockFolder open_lock_folder();

}  // namespace interlock
