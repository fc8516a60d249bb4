#pragma once

#include <deque>
#include <map>
#include <string>

#include "evidence/event.hpp"
#include "lease/board.hpp"

namespace interlock {

/// Tells what ran beside an attempt: the leases on the board at its end, and those that ended meanwhile. It
/// keeps only the latter, once for all of the run's attempts, so an attempt that passes costs one number.
class NeighbourLog {
 public:
  /// A larger run lists fewer neighbours for each failure, so that its evidence stays readable if all fail.
  NeighbourLog(std::string run_id, std::size_t jobs_in_run);

  /// The job's attempt starts under this lease, which is zero for an orchestrator.
  void open(std::size_t job, TicketId lease, const Board& board);
  void close(std::size_t job);

  /// As the board's LeaseObserver.
  void note_ending(const Board& board, const Ticket& lease);

  /// None unless the job's attempt is open.
  Neighbours beside(std::size_t job, const Board& board) const;

 private:
  struct OpenAttempt {
    TicketId lease = 0;
    std::uint64_t since = 0;  ///< The board's count of endings at its start
  };
  struct SeenLease {
    Neighbour neighbour;
    std::uint64_t number = 0;  ///< The board's count of endings before its own
    bool of_other_project = false;
    bool nested = false;  ///< A job of this run started its run
  };

  SeenLease describe(const Board& board, const Ticket& lease) const;

  std::string run_id_;
  std::size_t most_listed_;
  std::map<std::size_t, OpenAttempt> open_;  ///< By job
  std::deque<SeenLease> ended_;              ///< Since the oldest open attempt started
};

}  // namespace interlock
