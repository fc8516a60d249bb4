#pragma once

#include <string>

#include "platform/handle.hpp"

namespace interlock {

/// A private folder beneath TMPDIR that goes with this object or, on Linux, with a later
/// clear_abandoned_stores(). Removing never follows a link or enters a mount.
class TempStore {
 public:
  /// Throws std::system_error.
  TempStore();
  TempStore(const TempStore&) = delete;
  TempStore& operator=(const TempStore&) = delete;
  ~TempStore();

  const std::string& path() const { return path_; }
  /// The store counts as abandoned once no process has a copy of this, or is in a sandbox that uses it.
  const Handle& lock() const { return folder_; }

  /// An entry, with all that it holds.
  void remove(const std::string& name) const;

 private:
  std::string path_;
  Handle folder_;
};

/// Removes this user's stores that killed runs have left.
void clear_abandoned_stores();

}  // namespace interlock
