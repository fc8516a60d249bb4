#pragma once

#include <optional>
#include <string>

#include "model/ctest_arguments.hpp"
#include "model/ctest_probe.hpp"
#include "platform/process.hpp"

namespace interlock {

/// ctest_custom.cmake sets these in ctest's environment, for the hook.
constexpr const char* kIgnoredTestsVariable = "INTERLOCK_IGNORED_TESTS";
constexpr const char* kTestStepVariable = "INTERLOCK_TEST_STEP";

/// How a ctest is, or will be, started.
struct CtestCall {
  std::string program;
  CtestArguments arguments;
  Strings environment;  ///< Before a preset adds to it
  fs::path start;       ///< Where it reads the tests
  CmakeVersion version;
  fs::path typed_in;  ///< The folder in which it was started, if that is known
  bool is_running = false;

  /// The ctest that is running a hook.
  static CtestCall of_process(ProcessId ctest, const fs::path& start, CmakeVersion version);
};

enum class Repeat { Never, UntilFail, UntilPass, AfterTimeout };

/// What ctest was asked to do.
struct CtestOptions {
  CtestProbe probe;

  // What it does instead of running tests as usual.
  bool listing = false;
  bool memory_check = false;     ///< As far as its arguments tell
  bool lacks_test_step = false;  ///< It takes only other steps of a dashboard
  bool dashboard = false;
  bool script = false;
  /// Why any of its options may be other than they seem, as under a script. Empty if they are known.
  std::string hidden_by;
  bool understood = true;  ///< False if that is no usual way of calling it

  // What CTest told. Where the options are hidden, these are the best guess.
  int slots = 1;               ///< Zero if unbounded
  Micros timeout = 0;          ///< For a test without a TIMEOUT; zero for none
  Micros timeout_if_zero = 0;  ///< For a test whose TIMEOUT is 0
  Micros stop_time = kNever;   ///< Steady
  std::string spec_file;
  bool timeout_is_guessed = false;  ///< A script's CTEST_TEST_TIMEOUT was out of sight

  // What it cannot be asked.
  bool quiet = false;
  bool verbose = false;
  bool output_on_failure = false;
  Repeat repeat = Repeat::Never;
  int rounds = 1;
  bool stop_on_failure = false;
  bool has_test_load = false;
  bool random_order = false;
  bool has_filters = false;
  bool names_tests = false;  ///< One of them picks tests, rather than only leaving some out
  bool filters_by_label = false;
  bool filters_by_number = false;
  bool rerun_failed = false;
  bool has_placeholder_filters = false;  ///< See test_numbers.hpp
  bool selection_hidden = false;
  Strings ignored_tests;

  bool hidden() const { return !hidden_by.empty(); }
  /// It may never come to some of the planned tests, and pass all the same.
  bool may_leave_tests_out() const { return selection_hidden || stop_time != kNever; }
  bool parallel() const { return slots != 1 && !hidden(); }
};

/// Whether ctest will start no test. This asks nobody, so it is quick.
bool is_listing(const CtestCall& call);

/// A probe with the call's preset alone, which may set the configuration and the environment.
CtestProbe probe_with_preset(const CtestCall& call);

/// The options but for what CTest has to be asked. Asking may also hide them.
CtestOptions read_without_asking(const CtestCall& call);

/// Throws UsageError if the call is yet to be made and ctest refuses it.
CtestOptions read_ctest_options(const CtestCall& call);

}  // namespace interlock
