#include "lease/survey.hpp"

#include <algorithm>

#include "platform/process_identity.hpp"

namespace interlock {
namespace {

Board board_of_live_runs(const LockFolder& folder) {
  const Ledger ledger(folder.runs());
  Board board = ledger.board();
  for (const auto& run : ledger.board().runs) {
    if (!is_present({folder, ledger.epoch(), run.first})) {
      board.apply({Change::Kind::Leave, {.run = run.first}});
    }
  }
  return board;
}

// A guardian outlives a killed ctest. Once a job has ended, its guardian may have moved on to another.
Activity activity_of(const Ticket& ticket, const RunEntry& run) {
  const auto starter_stopped = is_stopped(run.process);
  const bool guarded = ticket.state == TicketState::Granted || (ticket.is_lease() && ticket.firm);
  if (starter_stopped.value_or(false) || (guarded && has_stopped_child(ticket.guardian))) {
    return Activity::Stopped;
  }
  return starter_stopped || process_named(ticket.guardian) ? Activity::Running : Activity::OutOfSight;
}

SurveyedTicket survey_ticket(const Board& board, const Ticket& ticket) {
  const RunEntry& run = board.runs.at(ticket.run);
  return {ticket, run, std::max<Micros>(0, steady_now() - ticket.since), activity_of(ticket, run),
          process_named(run.process)};
}

}  // namespace

Survey survey_leases(const LockFolder& folder) {
  const Board board = board_of_live_runs(folder);
  Survey survey;
  for (const Decision& decision : decide(board)) {
    auto& waiter = survey.waiters.emplace_back(survey_ticket(board, *decision.ticket));
    if (!decision.in_the_way.empty()) {
      waiter.blockage = describe_blockage(board, decision, decision.in_the_way);
    }
  }
  for (const Ticket& ticket : board.tickets) {
    if (ticket.state != TicketState::Waiting) {
      (ticket.is_lease() ? survey.holders : survey.waiters).push_back(survey_ticket(board, ticket));
    }
  }
  std::ranges::stable_sort(survey.holders, {}, [](const auto& holder) { return holder.ticket.since; });
  return survey;
}

}  // namespace interlock
