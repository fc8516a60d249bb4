#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lease/board.hpp"

/// Who may start, as a pure function of the board. docs/internals/lock-protocol.md gives the reasons.
namespace interlock {

/// The clauses that holding leases across jobs needs. Only the simulation turns one off.
struct AdmissionRules {
  bool holders_first = true;
  bool first_holds_wait_their_turn = true;
  bool holds_stay_safe = true;
  bool leftovers_pass_their_waiters = true;
};

/// It points into the board.
struct Decision {
  const Ticket* ticket = nullptr;
  std::optional<std::vector<Shares>> shares;  ///< Set if the ticket may start now
  std::string resource;                       ///< Otherwise what it waits for,
  std::vector<const Ticket*> in_the_way;      ///< and for whom, leases first
  const Ticket* yields_to = nullptr;          ///< See turns.hpp
};

/// A decision for each waiting ticket, in serving order. After one grant, decide again.
std::vector<Decision> decide(const Board& board, const AdmissionRules& rules = {});

}  // namespace interlock
