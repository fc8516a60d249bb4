#pragma once

#include <list>
#include <vector>

#include "lease/run_lock.hpp"
#include "platform/poller.hpp"
#include "platform/process_identity.hpp"
#include "supervise/guardian_protocol.hpp"

namespace interlock {

/// What a guardian has to say about the attempt that it was given.
struct GuardianNews {
  enum class Kind {
    Ready,    ///< The service is
    Ended,    ///< With a report
    Cleared,  ///< What the attempt left is gone
    Died      ///< The guardian did, and this process has inherited its job's processes
  };
  Kind kind = Kind::Ended;
  std::size_t job = 0;
  std::uint64_t attempt = 0;  ///< Zero if an idle guardian died
  GuardianReport report;
};

/// A run's guardians. They are reused from job to job, so that a launch costs one new process and not three.
class GuardianPool {
 public:
  GuardianPool(RunAddress address, const Handle& ledger_mark)
      : address_(std::move(address)), ledger_mark_(ledger_mark) {}

  /// The guardian that the next start() will use. It is started if none is idle.
  const ProcessToken& next_guardian() { return idle_guardian().token; }

  void start(std::size_t job, std::uint64_t attempt, const GuardianOrder& order, Spawn request);
  /// Ends the attempt, or what it left. Does nothing if all of that is gone.
  void stop(std::uint64_t attempt, bool interrupted);
  /// Lets go of the processes that are to be left alone.
  void dismiss();

  void watch(Poller& poller) const;
  std::vector<GuardianNews> read(const Poller& poller);
  bool busy() const;

 private:
  struct Guardian {
    Helper process;
    ProcessToken token;
    std::size_t job = 0;
    std::uint64_t attempt = 0;  ///< Zero while it is idle
    bool leaves_processes = false;
    bool has_moved_in = false;  ///< To its job's sandbox, so it exits after that job
    bool retiring = false;      ///< It is left with such processes, and exits instead of taking another job
  };

  Guardian& idle_guardian();
  static GuardianNews understand(Guardian& guardian, const Message& message);

  RunAddress address_;
  const Handle& ledger_mark_;
  std::list<Guardian> guardians_;
};

}  // namespace interlock
