#include "lease/turns.hpp"

#include <algorithm>

namespace interlock {
namespace {

// Two runs that alternate end sooner on average only if one is at most half as long as the other. A run's
// last job always goes on: it delays the earlier run by one job, and would wait for at least as many.
bool is_short(const Turn& turn, const Turn& earlier) {
  return turn.left < 2 || turn.left <= earlier.left / 2;
}

bool goes_before(const Board& board, const Ticket& other, const Ticket& waiter) {
  return other.turn && other.turn->place < waiter.turn->place && !is_short(*waiter.turn, *other.turn) &&
         other.turn->claim.resource == waiter.turn->claim.resource &&
         !pass_each_other(other.turn->claim, waiter.turn->claim,
                          board.in_one_checkout(other.run, waiter.run));
}

// What a run holds is in others' way until it goes on. And if a job started it, that job's timeout is
// running.
bool must_go_on(const Board& board, const std::string& run) {
  return board.has_lease(run) ||
         std::ranges::any_of(board.runs.at(run).outer_runs,
                             [&](const std::string& outer) { return board.runs.contains(outer); });
}

}  // namespace

const Ticket* yields_to(const Board& board, const Ticket& waiter) {
  if (waiter.state != TicketState::Waiting || !waiter.turn || !waiter.turn->is_patient ||
      waiter.turn->left < 2) {
    return nullptr;
  }
  const Ticket* earliest = nullptr;
  const auto consider = [&](const Ticket& other) {
    if (other.turn && (earliest == nullptr || other.turn->place < earliest->turn->place) &&
        goes_before(board, other, waiter)) {
      earliest = &other;
    }
  };
  for (const Ticket& other : board.tickets) {
    if (other.state == TicketState::Waiting || other.state == TicketState::Granted) {
      consider(other);
    }
  }
  for (const auto& run : board.runs) {
    if (run.second.last_turn) {
      consider(*run.second.last_turn);
    }
  }
  return earliest == nullptr || must_go_on(board, waiter.run) ? nullptr : earliest;
}

void move_yielding_tickets_back(Board& board) {
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at < board.tickets.size(); ++at) {
    if (yields_to(board, board.tickets[at]) != nullptr) {
      places.push_back(at);
    }
  }
  std::vector<Ticket> yielding(places.size());
  for (std::size_t at = places.size(); at-- > 0;) {
    const auto ticket = board.tickets.begin() + static_cast<std::ptrdiff_t>(places[at]);
    yielding[at] = std::move(*ticket);
    board.tickets.erase(ticket);
  }
  std::ranges::stable_sort(yielding, {}, [](const Ticket& ticket) { return ticket.turn->place; });
  std::ranges::move(yielding, std::back_inserter(board.tickets));
}

void keep_turn_after(Board& board, const Ticket& lease) {
  const auto is_next = [&](const Ticket& other) { return other.id > lease.id && other.run == lease.run; };
  if (lease.state == TicketState::Granted && lease.turn && lease.turn->left > 1 &&
      std::ranges::none_of(board.tickets, is_next)) {
    Turn next = *lease.turn;
    --next.left;
    board.runs.at(lease.run).last_turn = Ticket{.run = lease.run,
                                                .id = lease.id,
                                                .job = lease.job,
                                                .turn = std::move(next),
                                                .state = TicketState::Ended};
  }
}

}  // namespace interlock
