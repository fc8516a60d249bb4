#pragma once

#include <string>

#include "platform/handle.hpp"

namespace interlock {

/// The folder, beneath TMPDIR, in which one run's sandboxes keep their temp files. Removing never follows a
/// link or enters a mount.
class SandboxStore {
 public:
  /// Throws SandboxDenied.
  SandboxStore();
  SandboxStore(const SandboxStore&) = delete;
  SandboxStore& operator=(const SandboxStore&) = delete;
  ~SandboxStore();

  /// The store counts as abandoned once no process has a copy of this.
  const Handle& lock() const { return folder_; }

  /// Returns the path of a new folder in it. Throws SandboxDenied.
  std::string add(const std::string& name) const;
  void remove(const std::string& name) const;

 private:
  std::string path_;
  Handle folder_;
};

/// Removes this user's stores that killed runs have left.
void clear_abandoned_stores();

}  // namespace interlock
