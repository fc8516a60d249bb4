#include "lease/board.hpp"

#include <algorithm>

namespace interlock {
namespace {

// Run ids start with the time, so their last letters are the ones that differ.
bool is_of_run(const Ticket& ticket, const std::string& run) {
  return std::equal(run.rbegin(), run.rend(), ticket.run.rbegin(), ticket.run.rend());
}

void merge_into(RunEntry& run, const RunEntry& update) {
  for (const auto& [resource, pool] : update.pools) {
    run.pools[resource] = pool;
  }
  for (const auto& [resource, claims] : update.needs) {
    if (claims.empty()) {
      run.needs.erase(resource);
    } else {
      run.needs[resource] = claims;
    }
  }
}

void drop_unkept_claims(Ticket& ticket) {
  for (auto at = static_cast<std::ptrdiff_t>(ticket.claims.size()); at-- > 0;) {
    if (!ticket.claims[static_cast<std::size_t>(at)].kept) {
      ticket.claims.erase(ticket.claims.begin() + at);
      ticket.shares.erase(ticket.shares.begin() + at);
    }
  }
}

void advance_ticket(Ticket& ticket, const Change& change) {
  using enum Change::Kind;
  if (change.kind == Hold && ticket.is_lease()) {
    ticket.state = TicketState::Held;
    ticket.hold = change.ticket.hold;
    ticket.deadline = 0;
    if (!change.ticket.claims.empty()) {
      ticket.claims = change.ticket.claims;
      ticket.guardian = change.ticket.guardian;
      ticket.shares.assign(ticket.claims.size(), {});
    }
    drop_unkept_claims(ticket);
  } else if ((change.kind == Park || change.kind == Resume) && !ticket.is_lease()) {
    ticket.state = change.kind == Park ? TicketState::Parked : TicketState::Waiting;
  } else if (change.kind == Grant && !ticket.is_lease()) {
    ticket.state = TicketState::Granted;
    ticket.since = change.ticket.since;
    ticket.deadline = change.ticket.deadline;
    ticket.guardian = change.ticket.guardian;
    ticket.shares = change.ticket.shares;
    ticket.shares.resize(ticket.claims.size());
  }
}

}  // namespace

bool Ticket::binds_others() const {
  return hold != HoldKind::Revocable && std::ranges::any_of(claims, &Claim::kept);
}

void Board::apply(const Change& change, const LeaseObserver& observer) {
  using enum Change::Kind;
  const auto note_ending = [&](const Ticket& lease) {
    if (observer) {
      observer(*this, lease);
    }
    ++endings;
  };
  const std::string& id = change.ticket.run;
  if (change.kind == Join) {
    runs.emplace(id, change.run);
    return;
  }
  const auto run = runs.find(id);
  if (run == runs.end()) {
    return;
  }
  if (change.kind == Leave) {
    for (const Ticket& ticket : tickets) {
      if (ticket.is_lease() && is_of_run(ticket, id)) {
        note_ending(ticket);
      }
    }
    runs.erase(run);
    for (auto ticket = tickets.begin(); ticket != tickets.end();) {
      ticket = is_of_run(*ticket, id) ? tickets.erase(ticket) : std::next(ticket);
    }
    return;
  }
  if (change.kind == MarkDead) {
    run->second.dead = true;
    run->second.needs.clear();
    std::erase_if(tickets, [&](const Ticket& ticket) { return is_of_run(ticket, id) && !ticket.is_lease(); });
    return;
  }
  merge_into(run->second, change.run);
  const auto ticket = std::ranges::find_if(
      tickets, [&](const Ticket& other) { return other.id == change.ticket.id && is_of_run(other, id); });
  if (ticket == tickets.end()) {
    if (change.kind == Request) {
      tickets.push_back(change.ticket);
      tickets.back().state = TicketState::Waiting;
    }
  } else {
    if ((change.kind == Hold || change.kind == Release) && ticket->is_lease()) {
      ++run->second.jobs_finished;
      note_ending(*ticket);
    }
    advance_ticket(*ticket, change);
    if (change.kind == Release) {
      tickets.erase(ticket);
    }
  }
}

bool Board::has_lease(const std::string& run) const {
  return std::ranges::any_of(
      tickets, [&](const Ticket& ticket) { return ticket.is_lease() && is_of_run(ticket, run); });
}

bool Board::is_beneath(const std::string& run, const std::string& outer) const {
  return std::ranges::count(runs.at(run).outer_runs, outer) > 0;
}

const Ticket* Board::find(const std::string& run, TicketId id) const {
  const auto found = std::ranges::find_if(
      tickets, [&](const Ticket& ticket) { return ticket.id == id && is_of_run(ticket, run); });
  return found == tickets.end() ? nullptr : &*found;
}

}  // namespace interlock
