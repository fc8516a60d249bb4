#include "lease/survey.hpp"

#include <algorithm>

#include "platform/process_identity.hpp"

namespace interlock {
namespace {

using SurvivorsByRun = std::map<std::string, std::vector<ProcessId>>;

// Does to a copy of the board what LeaseClient::clear_if_dead() would do to the ledger.
SurvivorsByRun clear_dead_runs(const LockFolder& folder, const Ledger& ledger, Board& board) {
  SurvivorsByRun survivors;
  for (const auto& [run, entry] : ledger.board().runs) {
    const RunAddress address{folder, ledger.epoch(), run};
    auto& found = survivors[run];
    if (entry.dead || !is_run_locked(address)) {
      found = board.has_lease(run) ? find_survivors(address) : std::vector<ProcessId>();
      board.apply({found.empty() ? Change::Kind::Leave : Change::Kind::MarkDead, {.run = run}});
    }
  }
  return survivors;
}

// A guardian outlives a killed ctest. Once a job has ended, its guardian may have moved on to another.
Activity activity_of(const Ticket& ticket, const RunEntry& run) {
  if (run.dead) {
    return Activity::RunDied;
  }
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
  const Ledger ledger(folder.runs());
  Board board = ledger.board();
  const SurvivorsByRun survivors = clear_dead_runs(folder, ledger, board);
  const auto leftovers_of = [&](const Ticket& ticket) {
    return find_leftovers({folder, ledger.epoch(), ticket.run}, ticket);
  };
  Survey survey;
  for (const Decision& decision : decide(board)) {
    auto& waiter = survey.waiters.emplace_back(survey_ticket(board, *decision.ticket));
    if (!decision.in_the_way.empty()) {
      waiter.blockage = describe_blockage(board, decision, decision.in_the_way);
      waiter.blockage->survivors = survivors.at(waiter.blockage->run);
      waiter.blockage->leftovers = leftovers_of(*decision.in_the_way.front());
    }
  }
  for (const Ticket& ticket : board.tickets) {
    if (ticket.state != TicketState::Waiting) {
      auto& list = ticket.is_lease() ? survey.holders : survey.waiters;
      SurveyedTicket& seen = list.emplace_back(survey_ticket(board, ticket));
      seen.survivors = survivors.at(ticket.run);
      seen.leftovers = leftovers_of(ticket);
    }
  }
  std::map<std::string, RunOwner> owners;
  for (const auto& run : board.runs) {
    owners[run.first] = owner_of_run({folder, ledger.epoch(), run.first});
  }
  for (auto* list : {&survey.holders, &survey.waiters}) {
    for (SurveyedTicket& seen : *list) {
      seen.owner = owners.at(seen.ticket.run);
    }
  }
  std::ranges::stable_sort(survey.holders, {}, [](const auto& holder) { return holder.ticket.since; });
  return survey;
}

}  // namespace interlock
