#pragma once

#include <map>
#include <optional>
#include <vector>

#include "coordinator/chronicle.hpp"
#include "model/planned_run.hpp"

namespace interlock {

/// Follows how far CTest has got. CTest never says that it has given up on a test, so that is worked out
/// here: from failures upstream, and from launches downstream.
class Progress {
 public:
  Progress(const PlannedRun& run, Chronicle& chronicle);

  /// CTest has launched the step, so it is done with everything before it.
  void launched(std::size_t step);
  /// Settles the step as blocked, and says so, unless its prerequisites have passed.
  bool block_unless_ready(std::size_t step);
  /// CTest will not launch the step again.
  void over(std::size_t step);
  /// The same, unless it is launched again soon: for when CTest's repeat mode is hidden.
  void probably_over(std::size_t step);
  /// Applies what has become certain, and returns the steady time at which more may.
  Micros tick();

  void service_ready(std::size_t step) { states_[step].serving = true; }
  /// Its end has been recorded. Unless it passed, this blocks the dependents that have not started.
  void service_lost(std::size_t step);
  bool is_serving(std::size_t step) const { return states_[step].serving; }
  /// Whether a dependent has yet to start.
  bool awaited(std::size_t service) const;

  /// At the end of a complete run: explains the steps that CTest never launched.
  void explain_the_rest();

  bool is_over(std::size_t step) const { return states_[step].over; }
  /// It and everything downstream of it are over.
  bool is_drained(std::size_t step) const {
    return states_[step].over && states_[step].undrained_dependents == 0;
  }
  bool all_over() const { return over_count_ == states_.size(); }
  /// A step that is over has failed in CTest's eyes.
  bool any_failed() const { return any_failed_; }

  /// The steps that have become over, or drained, since the last call.
  Indexes take_over() { return std::exchange(newly_over_, {}); }
  Indexes take_drained() { return std::exchange(newly_drained_, {}); }

 private:
  struct State {
    bool over = false;
    bool launched = false;
    bool serving = false;
    std::size_t undrained_dependents = 0;
  };

  bool has_passed(std::size_t step) const;
  bool has_failed(std::size_t step) const;
  void block(std::size_t step, std::size_t by);
  void drain(std::size_t step);
  void give_up_on(std::size_t step);
  std::optional<std::string> why_never_launched(const Step& step) const;

  const PlannedRun& run_;
  Chronicle& chronicle_;
  std::vector<State> states_;
  std::map<std::size_t, Micros> over_at_;
  std::size_t over_count_ = 0;
  bool any_failed_ = false;
  Indexes newly_over_;
  Indexes newly_drained_;
};

}  // namespace interlock
