#pragma once

#include "platform/sandbox.hpp"

namespace interlock {

/// The machine's addresses and settings, which a new network namespace is given.
class HostNetwork {
 public:
  HostNetwork();

  /// Call it in the new namespace. Throws std::system_error.
  void set_up_loopback() const;

 private:
  std::vector<std::string> requests_;  ///< For the kernel's routing socket
  std::vector<std::pair<std::string, std::string>> settings_;
};

/// Those of this process's network namespace, since it was made.
NetworkMisses own_network_misses();

}  // namespace interlock
