#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "coordinator/ctest_log.hpp"
#include "coordinator/evidence_writer.hpp"
#include "coordinator/executor.hpp"
#include "model/planned_run.hpp"

namespace interlock {

/// Works out what became of the tests that no launcher speaks for, and tells the engine.
class UnlaunchedTests {
 public:
  UnlaunchedTests(const PlannedRun& run, Executor& executor, CtestLog& log)
      : run_(run), executor_(executor), log_(log) {}

  /// CTest has launched the step, so it is done with everything before it.
  void note_launch(std::size_t step);

  /// Reads CTest's log while a hold may be waiting for a test that CTest has given up on. Returns the steady
  /// time at which that is due again.
  Micros follow_log();

  /// At the end of a complete run.
  void explain_the_rest(EvidenceWriter& evidence);

 private:
  bool is_pending(std::size_t step) const {
    return executor_.engine().jobs().in<phase::Pending>(step) != nullptr;
  }
  std::optional<std::string> why_never_launched(std::size_t at) const;
  std::string why_given_up(std::size_t step) const;
  bool may_be_meant_by_log(std::size_t step) const;

  const PlannedRun& run_;
  Executor& executor_;
  CtestLog& log_;
  Micros next_reading_ = 0;
  std::unordered_multimap<std::string_view, std::size_t> steps_by_name_;
};

}  // namespace interlock
