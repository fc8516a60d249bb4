#include "engine/neighbour_log.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace interlock {
namespace {

constexpr std::size_t kMostEndingsKept = 100000;
constexpr std::size_t kMostNeighboursInRun = 200000;

NeighbourKind neighbour_kind(const Ticket& lease) {
  if (lease.firm) {
    return NeighbourKind::Service;
  }
  if (lease.state == TicketState::Granted) {
    return NeighbourKind::Running;
  }
  return lease.holds_for_leftovers() ? NeighbourKind::Leftovers : NeighbourKind::Hold;
}

}  // namespace

NeighbourLog::NeighbourLog(std::string run_id, std::size_t jobs_in_run)
    : run_id_(std::move(run_id)),
      most_listed_(
          std::clamp<std::size_t>(kMostNeighboursInRun / std::max<std::size_t>(jobs_in_run, 1), 2, 20)) {}

void NeighbourLog::open(std::size_t job, TicketId lease, const Board& board) {
  open_[job] = {lease, board.endings};
}

void NeighbourLog::close(std::size_t job) {
  if (open_.erase(job) == 0) {
    return;
  }
  std::uint64_t oldest = UINT64_MAX;
  for (const auto& [other, attempt] : open_) {
    oldest = std::min(oldest, attempt.since);
  }
  while (!ended_.empty() && ended_.front().number < oldest) {
    ended_.pop_front();
  }
}

NeighbourLog::SeenLease NeighbourLog::describe(const Board& board, const Ticket& lease) const {
  const RunEntry& run = board.runs.at(lease.run);
  const auto own = board.runs.find(run_id_);
  return {{{lease.run, lease.job, run.workspace}, neighbour_kind(lease)},
          board.endings,
          own == board.runs.end() || own->second.project != run.project,
          board.is_beneath(lease.run, run_id_)};
}

void NeighbourLog::note_ending(const Board& board, const Ticket& lease) {
  if (open_.empty()) {
    return;
  }
  if (ended_.size() == kMostEndingsKept) {
    ended_.pop_front();
  }
  ended_.push_back(describe(board, lease));
}

Neighbours NeighbourLog::beside(std::size_t job, const Board& board) const {
  const auto found = open_.find(job);
  if (found == open_.end()) {
    return {};
  }
  const OpenAttempt& attempt = found->second;

  // The likeliest causes come first: what still runs, then what ended last, then what is only kept.
  std::vector<SeenLease> seen;
  for (const Ticket& ticket : board.tickets) {
    if (ticket.is_lease() && (ticket.id != attempt.lease || ticket.run != run_id_)) {
      seen.push_back(describe(board, ticket));
    }
  }
  std::uint64_t unseen = board.endings - attempt.since;
  for (auto ended = ended_.rbegin(); ended != ended_.rend() && ended->number >= attempt.since; ++ended) {
    seen.push_back(*ended);
    unseen -= std::min<std::uint64_t>(unseen, 1);
  }
  std::stable_partition(seen.begin(), seen.end(),
                        [](const SeenLease& one) { return one.neighbour.kind == NeighbourKind::Running; });

  // The runs take turns, so that a busy one does not crowd the others out.
  using Rank = std::tuple<bool, std::size_t, bool>;
  std::vector<std::pair<Rank, const Neighbour*>> ranked;
  std::map<std::string_view, std::set<std::string_view>> jobs_by_run;
  for (const SeenLease& one : seen) {
    const Holder& holder = one.neighbour.holder;
    const bool is_own_run = holder.run_id == run_id_;
    // What a run keeps is there for its jobs, and an orchestrator's queues are part of it.
    const bool belongs =
        is_own_run ? one.neighbour.kind != NeighbourKind::Running : one.nested && attempt.lease == 0;
    if (auto& jobs = jobs_by_run[holder.run_id]; !belongs && jobs.insert(holder.job).second) {
      ranked.emplace_back(Rank(one.of_other_project, jobs.size(), !is_own_run), &one.neighbour);
    }
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });

  Neighbours neighbours;
  for (std::size_t at = 0; at < std::min(ranked.size(), most_listed_); ++at) {
    neighbours.listed.push_back(*ranked[at].second);
  }
  neighbours.omitted = ranked.size() - neighbours.listed.size() + unseen;
  return neighbours;
}

}  // namespace interlock
