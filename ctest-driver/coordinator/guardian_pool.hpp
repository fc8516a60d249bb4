#pragma once

#include <list>
#include <string>

#include "evidence/event.hpp"
#include "lease/lessee.hpp"
#include "platform/process_identity.hpp"

namespace interlock {

/// A guardian, and what it is doing for the run.
struct Guardian {
  enum class Duty {
    Idle,
    Running,   ///< A job, whose launcher is waiting
    Serving,   ///< A service that is ready
    Keeping,   ///< What a job left behind
    Clearing,  ///< Ending what a job left behind
  };

  Helper process;
  ProcessToken token;
  Duty duty = Duty::Idle;
  std::size_t step = 0;
  fs::path log;
  TicketId ticket = 0;    ///< Released when the guardian is clear; zero if the lease is elsewhere
  bool retiring = false;  ///< It exits instead of ending what it keeps
  bool told_to_stop = false;
  std::string cancelled_because;

  void stop(bool interrupted = false);
};

/// Guardians are reused from job to job, so that a launch costs one new process and not three.
class GuardianPool {
 public:
  explicit GuardianPool(RunAddress address) : address_(std::move(address)) {}

  /// Starts one if none is idle.
  Guardian& idle_guardian();

  std::list<Guardian>& all() { return guardians_; }
  bool any_busy() const;

 private:
  RunAddress address_;
  std::list<Guardian> guardians_;
};

}  // namespace interlock
