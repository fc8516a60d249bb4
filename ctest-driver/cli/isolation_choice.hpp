#pragma once

#include "cli/verb.hpp"
#include "plan/isolation.hpp"

namespace interlock {

/// The options --isolate and --isolate-keep.
struct IsolationChoice {
  std::string kinds;
  Strings keep;

  /// These two, then the verb's own.
  std::vector<Option> options(const std::vector<Option>& more);
  /// Throws UsageError for a bad value.
  IsolationDefaults read() const;
};

}  // namespace interlock
