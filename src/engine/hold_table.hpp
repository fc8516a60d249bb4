#pragma once

#include <map>
#include <set>

#include "engine/job_table.hpp"
#include "engine/tickets.hpp"

namespace interlock {

/// What outlasts jobs: holds, services and leftovers. A lease here ends only after its processes have.
class HoldTable {
 public:
  HoldTable(const Plan& plan, const Tickets& tickets, const JobTable& jobs, Actions& actions)
      : plan_(plan), tickets_(tickets), jobs_(jobs), actions_(actions) {}

  /// Takes over the lease of an attempt that has ended or is ready. `for_dependents` is false for an attempt
  /// that no dependent can rely on, such as one that will be tried again.
  void adopt(std::size_t job, phase::Running& attempt, bool has_processes, bool for_dependents);
  /// The processes of this attempt are gone.
  void clear(AttemptId attempt);
  /// The processes of this attempt need only these claims.
  void narrow(AttemptId attempt, const std::vector<Claim>& claims);
  /// The job's dependents cannot use what it holds, so that goes once its processes have.
  void disown(std::size_t job);
  /// Ends what the job no longer needs to keep. Call it when the job is drained.
  void review(std::size_t job);
  /// Ends the leftovers under this ticket, unless later jobs may rely on them. `regardless` ends even those.
  void revoke(TicketId ticket, bool regardless);
  /// Ends everything: what others rely on last, unless `at_once`.
  void close(bool at_once);

  /// Something of an earlier attempt is left.
  bool has_entry(std::size_t job) const { return entries_.contains(job); }
  bool is_holding(std::size_t job) const;
  bool holds_for_dependents() const;
  bool holds_for_leftovers() const { return !leftover_holds_.empty(); }
  /// Some processes have been told to stop, and are not gone yet.
  bool is_stopping() const;
  bool was_told_to_stop(AttemptId attempt) const;
  /// The jobs upstream that hold items, nearest first, and those items.
  std::vector<std::pair<std::size_t, Grants>> items_upstream_of(std::size_t job) const;

 private:
  struct Entry {
    Lease lease;
    Grants grants;
    AttemptId processes = 0;  ///< The attempt, while any of its processes live
    bool for_dependents = false;
    bool told_to_stop = false;
    bool is_narrowed = false;
  };
  using Entries = std::multimap<std::size_t, Entry>;

  bool is_needed_downstream(std::size_t job);
  void keep_only_learned_state(std::size_t job, Entry& entry);
  void stop(Entry& entry);
  void drop(Entries::iterator entry);

  const Plan& plan_;
  const Tickets& tickets_;
  const JobTable& jobs_;
  Actions& actions_;
  Entries entries_;  ///< By job. Each round of a repeated job may add one
  std::map<AttemptId, std::size_t> job_of_attempt_;
  std::map<TicketId, std::size_t> leftover_holds_;
  std::set<std::size_t> awaiting_processes_;  ///< Drained jobs whose dependents' processes have yet to end
  bool closed_ = false;
};

}  // namespace interlock
