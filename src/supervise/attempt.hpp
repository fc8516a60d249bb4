#pragma once

#include <fstream>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "evidence/log_file.hpp"
#include "learn/observer.hpp"
#include "lease/heartbeat.hpp"
#include "platform/process_tree.hpp"
#include "process/output_search.hpp"
#include "supervise/readiness.hpp"

namespace interlock {

/// How long processes get between being asked to end and being killed.
constexpr Micros kGracePeriod = 2 * kSecond;
constexpr Micros kServiceGracePeriod = 5 * kSecond;
/// A queue beneath the job must outlive its own jobs' grace, or their leases would end before they do.
constexpr Micros kOrchestratorGracePeriod = 15 * kSecond;

struct AttemptRules {
  /// Where standard output and error go. If empty, the job uses the descriptors it is given.
  std::string log;
  bool relay_output = true;  ///< Also pass the output on to the given standard output
  std::string held_back;  ///< If set, a file to which all of it is added, since the log may lose its middle
  /// The attempt lasts until every process has closed the output, not just until the first one ends.
  bool wait_for_output = false;
  int most_groups = Expression::kMostGroups;

  Micros timeout = 0;            ///< Zero for none
  bool timed_by_runner = false;  ///< Whoever asked for it has a timeout of unknown length
  Strings restart_clock_on;
  Micros timeout_after_match = 0;
  int timeout_signal = 0;  ///< If set, the first process alone gets it, and then `timeout_grace`
  Micros timeout_grace = 0;
  bool orchestrates = false;  ///< Queues may run beneath it

  std::optional<ReadinessCheck> readiness;  ///< Set for a service
};

enum class AttemptEnd { Exited, TimedOut, Stopped, NeverReady, PortTaken, NotStarted };

struct AttemptResult {
  AttemptEnd end = AttemptEnd::Exited;
  ExitStatus status;
  TreeUsage usage;
  /// "still running: sh (pid 7)", if processes had to be ended. It holds no argument.
  std::string still_running;
  bool leftovers = false;  ///< Processes remain
  bool clock_restarted = false;
  std::int64_t output_bytes = 0;
  bool output_ends_line = true;
  bool silent = false;  ///< There was nothing to log, so no log was made
  std::string start_error;
  std::string log_error;
};

/// The link to whoever ordered the attempt.
struct AttemptControl {
  enum class Order {
    Continue,
    Stop,
    StopInterrupted  ///< The job already has a Ctrl-C to act on
  };
  const Handle& handle;
  std::function<Order()> read_order;
  std::function<void()> report_ready;
  /// If set, it is given the output until the attempt ends.
  std::function<void(std::string_view)> read_output;
  /// If set, it is kept up to date while the attempt or what it left is running.
  Heartbeat* heartbeat = nullptr;
  /// If set, it starts the program, and sees what that touches.
  Observer* observer = nullptr;
  /// If set, it is told that the program ended by itself, and may return a last line for the log.
  std::function<std::string(const ExitStatus&)> judge;
};

/// One run of a job's program under this process's tree.
class AttemptRunner {
 public:
  AttemptRunner(ProcessTree& tree, const AttemptRules& rules, const AttemptControl& control);

  /// Returns when the attempt has ended. Unless it exited by itself, no process is left.
  AttemptResult run(Spawn request);

  /// Keeps what the attempt left alive, logging its output, until it ends or an order comes.
  void keep_leftovers();
  /// Asks whatever is left to end, and kills it after the grace period.
  void end_leftovers();

 private:
  bool start(Spawn request);
  AttemptEnd supervise();
  bool exited();
  void wind_down(AttemptEnd end);
  bool reap_those_exiting();
  void pump(Micros until);
  void pump_while(Micros duration, const std::function<bool()>& busy);
  Micros beat() const;
  Micros measure();
  void append_to_log(std::string_view bytes);
  void note_in_log(const std::string& line);
  void settle_log();
  void record_processes() const;
  void read_output();
  void restart_clock_on_match(const std::vector<bool>& found);

  ProcessTree& tree_;
  const AttemptRules& rules_;
  const AttemptControl& control_;
  AttemptResult result_;
  AttemptControl::Order order_ = AttemptControl::Order::Continue;
  bool processes_remain_ = false;

  Handle output_;
  Handle relay_;
  std::string_view unrelayed_;
  std::optional<LogFile> log_;
  std::ofstream held_back_;
  bool ended_ = false;
  OutputSearch restart_clock_on_;
  std::optional<ReadinessWatch> readiness_;

  Micros next_measure_ = kNever;
  Micros deadline_ = kNever;
  Micros output_cutoff_ = kNever;
  std::int64_t output_at_exit_ = 0;
};

}  // namespace interlock
