#pragma once

#include <string>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "platform/poller.hpp"
#include "platform/process.hpp"
#include "platform/signals.hpp"

namespace interlock {

/// What the user sees of a run while a verb has ctest running.
class Console {
 public:
  Console() = default;
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  virtual ~Console() = default;

  /// Changes how ctest is started. It comes with this process's own descriptors.
  virtual void connect(Spawn& ctest) = 0;

  /// Adds what it waits on, and returns the steady time by which service() is due regardless.
  virtual Micros watch(Poller& /*poller*/) { return kNever; }
  virtual void service(const Poller& /*poller*/) {}
  virtual bool is_cancelled_by(const StopSignals::Received& /*signal*/) { return true; }

  /// What the coordinator has to say.
  virtual void begin(const fs::path& /*evidence*/) {}
  virtual void announce(const std::string& line) = 0;
  /// The reply to terminal_loan::kRequest. `interrupt` is readable once a signal has come.
  virtual Message lend_terminal(const Message& /*request*/, const Handle& /*interrupt*/) { return {}; }

  struct Ending {
    std::string unseen_logs;  ///< Of services that failed after CTest had counted them as passed
    std::string summary;
    bool only_ctest_failed = false;
    bool was_interrupted = false;
  };
  virtual void end(const Ending& ending, const Handle& interrupt) = 0;
};

/// Lets ctest print, and adds the run's wait lines and summary.
class CtestConsole final : public Console {
 public:
  /// A run for `learn` is only progress, so all of it goes to standard error.
  explicit CtestConsole(bool is_only_progress = false) : is_only_progress_(is_only_progress) {}

  void connect(Spawn& ctest) override;
  void announce(const std::string& line) override;
  void end(const Ending& ending, const Handle& interrupt) override;

 private:
  bool is_only_progress_;
};

}  // namespace interlock
