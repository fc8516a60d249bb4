#pragma once

#include <memory>

#include "platform/system-win32.hpp"

namespace interlock {

/// Memory that the system gave out for LocalFree().
using LocalMemory = std::unique_ptr<void, decltype(&::LocalFree)>;

/// Who may use a new object.
class AccessList {
 public:
  /// This user owns it. Nobody else but the system may use it, or what is made inside it.
  static AccessList user_only();
  /// Every user may signal it and wait for it.
  static AccessList any_user_signals();

  SECURITY_ATTRIBUTES* attributes() { return &attributes_; }

 private:
  explicit AccessList(const std::wstring& sddl);

  LocalMemory descriptor_{nullptr, &::LocalFree};
  SECURITY_ATTRIBUTES attributes_{};
};

struct Ownership {
  bool by_user = false;
  /// Someone may write besides the owner, administrators and the system.
  bool others_write = false;
  bool everyone_writes = false;
};

/// Of a folder or a pipe that was opened with READ_CONTROL.
Ownership ownership_of(const Handle& object);

Handle own_access_token();

}  // namespace interlock
