#pragma once

#include <optional>
#include <string>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "model/recording.hpp"

namespace interlock {

enum class Repeat { Never, UntilFail, UntilPass, AfterTimeout };

/// What ctest was asked to do, as far as that can be seen from its child.
struct CtestOptions {
  bool listing = false;
  /// A script, or a preset that could not be read, may have set any option.
  bool hidden = false;
  bool quiet = false;

  int slots = 1;                            ///< Zero if unbounded
  std::optional<Micros> timeout;            ///< --timeout
  std::optional<Micros> dashboard_timeout;  ///< From the dashboard's settings
  Repeat repeat = Repeat::Never;
  int rounds = 1;
  bool stop_on_failure = false;
  bool has_stop_time = false;
  bool no_tests_is_error = false;
  std::string spec_file;

  Strings filters;           ///< The options that select tests, with their values
  bool names_tests = false;  ///< One of them picks tests, rather than only leaving some out
  bool filters_by_label = false;
  bool rerun_failed = false;
  bool selection_hidden = false;
  Strings ignored_tests;

  bool parallel() const { return slots != 1 && !hidden; }
};

/// Reads ctest's arguments, without its name, and the settings and environment that it also reads.
CtestOptions read_ctest_options(const Strings& arguments, const fs::path& start, CmakeVersion version);

}  // namespace interlock
