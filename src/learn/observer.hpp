#pragma once

#include "learn/footprint_builder.hpp"

namespace interlock {

struct WatchOrder {
  std::string job;   ///< Its ID
  std::string file;  ///< For the footprint. All observers of a run write to one folder
  Roots roots;
};

/// Watches one attempt from its guardian, and writes its footprint. If that cannot be written the file is
/// missing, and the job is not learned.
class Observer {
 public:
  explicit Observer(WatchOrder order);

  /// Throws std::system_error as spawn() does, and where watching is impossible.
  ProcessId start(const Spawn& request) { return watch_.start(request); }

  void end_test(bool left_processes);
  /// With `some_stay`, a helper goes on answering their calls, which would otherwise fail.
  void end_leftovers(bool some_stay);

 private:
  fs::path note_of_guardian(ProcessId guardian) const;
  std::optional<std::string> test_that_left(ProcessId process) const;
  void write_footprint(bool left_processes);

  const WatchOrder order_;
  FootprintBuilder builder_;
  CallWatch watch_;
};

/// That helper.
int pass_calls_main();

}  // namespace interlock
