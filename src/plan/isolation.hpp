#pragma once

#include <optional>
#include <string_view>

#include "base/text.hpp"

namespace interlock {

/// What a job's sandbox has of its own.
struct Isolation {
  bool network = false;
  bool temp = false;

  bool any() const { return network || temp; }
  /// As ISOLATE spells them.
  Strings names() const;
  bool operator==(const Isolation&) const = default;
};

/// "network,temp", "network;temp" or "none". Throws UsageError for any other text.
Isolation parse_isolation(std::string_view text);

/// What a whole run or a build tree asks for.
struct IsolationDefaults {
  std::optional<Isolation> kinds;  ///< For jobs without an ISOLATE
  Strings keep;                    ///< Absolute, and in addition to each job's
};

}  // namespace interlock
