#pragma once

#include <map>
#include <string>

#include "display/style.hpp"
#include "display/timing.hpp"

namespace interlock {

/// Follows a run's events, and words the lines that stay on the screen. Each ends in a line break.
class ResultLines {
 public:
  ResultLines(RunPlan plan, UsualTimes usual, Style style);

  std::string heading() const;

  struct Result {
    std::size_t job = 0;
    std::string line;
    const Attempt* attempt = nullptr;  ///< If one has ended; valid until the next event
  };
  /// Folds the event into run(). A job that merely never got its turn has no line.
  std::optional<Result> apply(const Event& event);

  /// The jobs that have become slow, or twice as slow, since the last call.
  std::vector<Result> flag_slow_jobs(Micros now);

  const RunRecord& run() const { return run_; }
  const UsualTimes& usual() const { return usual_; }

 private:
  std::string line(std::size_t job, Color color, std::string_view word, std::optional<Micros> time,
                   const Strings& remarks) const;
  Result result_of(std::size_t job, const Attempt* attempt) const;

  RunRecord run_;
  UsualTimes usual_;
  Style style_;
  std::vector<bool> has_ended_;  ///< At least once, so that a retry does not turn the count back
  std::size_t ended_ = 0;
  std::map<std::size_t, Micros> flag_after_;  ///< For each running job
};

}  // namespace interlock
