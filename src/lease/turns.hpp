#pragma once

#include "lease/board.hpp"

/// Serial runs that cannot overlap finish one after another. A later run yields to an earlier one, unless it
/// is much shorter. Yielding only moves a ticket back in the queue, as if it had been withdrawn and requested
/// again, or keeps it waiting for the moment between two of the earlier run's jobs.
namespace interlock {

/// The ticket, or the last turn, of the earliest run to which this waiter yields. Null if there is none.
const Ticket* yields_to(const Board& board, const Ticket& waiter);

/// Call it after each request, so that a waiter which yields is in nobody's way.
void move_yielding_tickets_back(Board& board);

/// Call it as a lease ends or becomes a hold.
void keep_turn_after(Board& board, const Ticket& lease);

}  // namespace interlock
