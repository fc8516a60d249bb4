#pragma once

#include "platform/sandbox.hpp"

namespace interlock {

/// The mounts that give a new mount namespace its own temp folders.
struct PrivateTemp {
  explicit PrivateTemp(const SandboxLayout& layout);

  /// Call it in the new namespace. Throws std::system_error.
  void mount_all() const;

  std::string store;
  std::set<std::string> replaced;  ///< The temp folders that are not kept whole
  std::set<std::string> kept;      ///< None lies in another
  std::set<std::string> made;      ///< The folders that lead to those, and the layout's
};

}  // namespace interlock
