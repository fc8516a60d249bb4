#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lease/ledger.hpp"
#include "lease/presence.hpp"
#include "lease/wait_graph.hpp"
#include "platform/poller.hpp"

namespace interlock {

/// One run's dealings with the board. If it ends without leave(), others clear its tickets once the
/// run's last Presence is gone.
class Lessee {
 public:
  /// Joins the board. Throws Error if locking is impossible, or if this is beneath a job that holds leases.
  Lessee(const LockFolder& folder, const std::string& run, const RunEntry& entry);

  const RunAddress& address() const { return address_; }

  /// These replace the run's earlier values for the same resources, and go out with its next change.
  void declare_needs(const Needs& needs);
  void declare_pools(const Pools& pools);
  /// Sends the needs out now if the run is holding, since others may be waiting for them to shrink.
  void publish();

  /// The caller numbers its tickets.
  void request(Ticket ticket);
  /// Takes the lease if the ticket may start, and returns the shares of each claim.
  std::optional<std::vector<Shares>> take(TicketId id, const std::string& guardian, Micros deadline);
  /// What is in the way of a ticket; none if it may start.
  std::optional<Blockage> blockage_of(TicketId id);
  /// The holds for leftovers that are part of a deadlock.
  std::vector<TicketId> holds_in_deadlock();
  /// Lets others pass until the next take() or blockage_of().
  void park(TicketId id);
  /// Gives up the claims that are not kept.
  void hold(TicketId id, HoldKind kind);
  /// Ends a lease or a wait.
  void release(TicketId id);
  /// Call it only when nothing that the run started under a lease is left.
  void leave();

  /// Adds what may end a wait, and returns the steady time by which sync() is due regardless.
  Micros watch(Poller& poller);
  /// After a wait: reads the news, and clears dead runs and stopped waiters out of the way.
  void sync(const Poller& poller);
  /// Does that clearing now, as before giving up.
  void clear_the_way();

 private:
  using Standings = std::vector<std::uint64_t>;  ///< Sorted

  const std::vector<Decision>& decisions();
  const Decision& decision_on(TicketId id);
  bool others_wait() const;
  Standings standings();
  void wake_others(const Standings& before);
  bool commit(Change change, bool only_if_unchanged = false);
  Change change_to(TicketId id, Change::Kind kind) const;
  void clear_if_dead(const std::string& run);
  void refuse_nesting() const;

  Ledger ledger_;
  RunAddress address_;
  Presence presence_;
  RunEntry unpublished_;

  std::vector<Decision> decisions_;
  std::optional<std::uint64_t> decided_at_;
  std::map<std::string, BellPull> watched_;
  Micros next_check_ = 0;
  std::map<std::pair<std::string, TicketId>, Micros> startable_since_;
};

}  // namespace interlock
