#pragma once

#include <functional>
#include <optional>
#include <string>

#include "display/failures.hpp"
#include "display/result_lines.hpp"
#include "display/screen.hpp"
#include "evidence/journal.hpp"

namespace interlock {

/// Shows a run as its journal grows. It only reads, and whatever goes wrong in it, the run goes on.
class Display {
 public:
  struct Options {
    std::function<UsualTimes(const RunPlan&)> usual_times;
    std::optional<NextCommands> commands;
    bool output_on_failure = false;  ///< Also print a failure's whole output as soon as it has failed
    /// The ID of a job that gets the terminal to itself. The rest is then only progress, on standard error.
    std::optional<std::string> foreground_job;
  };

  explicit Display(Options options);

  Screen& screen() { return screen_; }
  /// Null before begin(), and if the evidence cannot be read.
  const RunRecord* run() const { return results_ ? &results_->run() : nullptr; }

  void begin(const fs::path& evidence);

  /// Adds what it waits on, and returns the steady time by which service() is due regardless.
  Micros watch(Poller& poller) const;
  void service(const Poller& poller);

  /// Prints the results that are new.
  void catch_up();
  void set_status_shown(bool shown) { shows_status_ = shown; }
  void print_failures();

 private:
  void print(const ResultLines::Result& result);
  void show_status(Micros now);
  void give_up(const std::exception& error);

  const Options options_;
  Screen screen_;
  fs::path evidence_;
  std::optional<JournalReader> journal_;
  std::optional<ResultLines> results_;
  bool shows_status_ = true;
  Micros refresh_at_ = 0;
  Strings status_;
  TerminalSize status_size_;  ///< For which it was worded
  Micros status_due_ = 0;
};

}  // namespace interlock
