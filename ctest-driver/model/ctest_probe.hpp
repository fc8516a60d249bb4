#pragma once

#include <optional>
#include <string>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace interlock {

/// What CTest makes of its options, presets, variables and dashboard settings together.
struct CtestSettings {
  int slots = 1;  ///< Zero if unbounded
  /// For a test without a TIMEOUT, and for one whose TIMEOUT is 0. None if it has no limit. CTest gives whole
  /// seconds.
  std::optional<Micros> timeout;
  std::optional<Micros> timeout_if_zero;
  Micros stop_time = kNever;  ///< Steady
  std::string spec_file;
};

/// A second ctest, called as the first was, that reads stand-in tests from a scratch folder. It is how
/// Interlock learns what the first will do without a copy of CTest's rules.
struct CtestProbe {
  Strings command;  ///< The program and its settings, but no task
  fs::path folder;  ///< Where its presets are; empty if it uses none
  Strings environment;
  fs::path log_of_preset;   ///< Any ctest with the preset empties it, so the probe puts it back
  fs::path scratch_parent;  ///< Empty for the system's

  ScratchFolder make_scratch() const {
    return scratch_parent.empty() ? ScratchFolder() : ScratchFolder(scratch_parent);
  }

  struct Answer {
    bool succeeded = false;
    std::string output;  ///< All that it said, even if it was told to be quiet
    std::string errors;
  };
  /// Runs it on the test file in `tests`, with `more` as its last arguments. `first` is the folder in which
  /// it starts, if that is another.
  Answer run(const fs::path& tests, const Strings& more, const fs::path& first = {}) const;

  /// Lists the tests there, whatever has become of the resource spec.
  Answer list(const fs::path& tests, Strings more) const;

  /// The real ctest began in `first` and reads its tests in `start`. Both may hold dashboard settings. Throws
  /// UsageError with ctest's words if it does not tell.
  CtestSettings ask_for_settings(const fs::path& first, const fs::path& start, Strings more) const;
  /// Whether it fails if it has no test to run.
  bool needs_tests() const;
};

}  // namespace interlock
