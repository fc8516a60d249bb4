#include "engine/hold_table.hpp"

#include <algorithm>
#include <boost/range/iterator_range_core.hpp>

namespace interlock {
namespace {

template <class Entries>
auto entries_of(Entries& entries, std::size_t job) {
  return boost::make_iterator_range(entries.equal_range(job));
}

}  // namespace

void HoldTable::adopt(std::size_t job, phase::Running& attempt, bool has_processes, bool for_dependents) {
  const Step& step = plan_.steps[job];
  if (!has_processes && !(for_dependents && attempt.keeps_claims)) {
    release(attempt.lease, actions_);
    return;
  }
  Entry entry{std::move(attempt.lease), std::move(attempt.grants), has_processes ? attempt.attempt : 0,
              for_dependents, attempt.stopped_as.has_value()};
  if (has_processes) {
    job_of_attempt_[attempt.attempt] = job;
  }
  // Leftovers that are ended at once keep the whole lease, gates included, for that moment.
  const bool ends_now = for_dependents ? step.leftovers == Leftovers::EndNow
                                       : closed_ || step.leftovers != Leftovers::EndWithRun;
  if (ends_now) {
    stop(entry);
  } else if (!attempt.keeps_claims && !step.is_service()) {
    // A service stays on the board even without claims, so that other runs can name it beside a failure.
    release(entry.lease, actions_);
  } else if (for_dependents && (has_processes || step.kept_for_later_users.empty())) {
    actions_.emplace_back(action::Hold{entry.lease.ticket(), HoldKind::ForDependents});
  }
  // The new hold is in place before an earlier round's goes, so no other run gets in between.
  if (for_dependents) {
    for (auto& [same_job, earlier] : entries_of(entries_, job)) {
      earlier.for_dependents = earlier.for_dependents && earlier.processes != 0;
    }
  }
  entries_.emplace(job, std::move(entry));
  review(job);
}

void HoldTable::clear(AttemptId attempt) {
  const auto owner = job_of_attempt_.extract(attempt);
  if (owner.empty()) {
    return;
  }
  bool superseded = false;
  const auto range = entries_of(entries_, owner.mapped());
  for (auto entry = std::make_reverse_iterator(range.end()); entry.base() != range.begin(); ++entry) {
    if (entry->second.processes == attempt) {
      entry->second.processes = 0;
      entry->second.for_dependents = entry->second.for_dependents && !superseded;
    }
    superseded = superseded || entry->second.for_dependents;
  }
  review(owner.mapped());
  for (const std::size_t job : std::exchange(awaiting_processes_, {})) {
    review(job);
  }
}

void HoldTable::narrow(AttemptId attempt, const std::vector<Claim>& claims) {
  for (auto& [job, entry] : entries_of(entries_, job_of_attempt_.at(attempt))) {
    if (entry.processes == attempt && entry.lease) {
      actions_.emplace_back(
          action::Hold{entry.lease.ticket(), tickets_.hold_for_leftovers(plan_.steps[job]), claims});
    }
  }
}

void HoldTable::disown(std::size_t job) {
  for (auto& [same_job, entry] : entries_of(entries_, job)) {
    entry.for_dependents = false;
  }
}

// A service needs what it depends on until it has shut down, and so do the processes that a dependent left.
bool HoldTable::is_needed_downstream(std::size_t job) {
  if (!closed_ && (!jobs_.is_drained(job) || jobs_.has_open_users(job))) {
    return true;
  }
  const auto ends_before_upstream = [&](const auto& attempt) {
    return attempt.second != job && plan_.steps[attempt.second].leftovers != Leftovers::EndWithRun;
  };
  if (std::ranges::none_of(job_of_attempt_, ends_before_upstream)) {
    return false;
  }
  const Indexes downstream = downstream_of(plan_, job);
  const bool needed = std::ranges::any_of(job_of_attempt_, [&](const auto& attempt) {
    return ends_before_upstream(attempt) && std::ranges::count(downstream, attempt.second) > 0;
  });
  if (needed) {
    awaiting_processes_.insert(job);
  }
  return needed;
}

void HoldTable::review(std::size_t job) {
  for (auto [next, end] = entries_.equal_range(job); next != end;) {
    const auto current = next++;
    Entry& entry = current->second;
    if (entry.for_dependents && is_needed_downstream(job)) {
      keep_only_learned_state(job, entry);
      continue;
    }
    entry.for_dependents = false;
    if (entry.processes == 0) {
      drop(current);
    } else if (closed_ || plan_.steps[job].leftovers != Leftovers::EndWithRun ||
               (plan_.steps[job].leftovers_end_with_turn && !jobs_.has_open_users(job))) {
      stop(entry);
    } else if (entry.lease && leftover_holds_.emplace(entry.lease.ticket(), job).second) {
      actions_.emplace_back(
          action::Hold{entry.lease.ticket(), tickets_.hold_for_leftovers(plan_.steps[job])});
    }
  }
}

// Later users rely on what the job wrote, and on none of its other claims.
void HoldTable::keep_only_learned_state(std::size_t job, Entry& entry) {
  const auto& claims = plan_.steps[job].kept_for_later_users;
  if (!claims.empty() && entry.lease && entry.processes == 0 && !std::exchange(entry.is_narrowed, true)) {
    entry.grants.clear();
    actions_.emplace_back(action::Hold{entry.lease.ticket(), HoldKind::ForDependents, claims});
  }
}

void HoldTable::stop(Entry& entry) {
  if (entry.processes != 0 && !std::exchange(entry.told_to_stop, true)) {
    actions_.emplace_back(action::Stop{entry.processes});
  }
}

void HoldTable::drop(Entries::iterator entry) {
  const std::size_t job = entry->first;
  Lease& lease = entry->second.lease;
  if (lease && entries_.count(job) == 1 && !plan_.steps[job].is_service() &&
      jobs_.in<phase::Ended>(job) != nullptr) {
    actions_.emplace_back(action::Record{event::Released{job}});
  }
  leftover_holds_.erase(lease.ticket());
  release(lease, actions_);
  entries_.erase(entry);
}

void HoldTable::revoke(TicketId ticket, bool regardless) {
  const auto hold = leftover_holds_.find(ticket);
  if (hold == leftover_holds_.end() ||
      !(regardless || tickets_.hold_for_leftovers(plan_.steps[hold->second]) == HoldKind::Revocable)) {
    return;
  }
  for (auto& [job, entry] : entries_of(entries_, hold->second)) {
    if (entry.lease.ticket() == ticket && !entry.told_to_stop) {
      actions_.emplace_back(action::Announce{
          job, "left processes running. They are ended early, since they deadlock another run"});
      stop(entry);
    }
  }
}

void HoldTable::close(bool at_once) {
  closed_ = true;
  Indexes holders;
  for (auto& [job, entry] : entries_) {
    holders.push_back(job);
    if (at_once) {
      stop(entry);
    }
  }
  for (const std::size_t job : holders) {
    review(job);
  }
}

bool HoldTable::is_holding(std::size_t job) const {
  return std::ranges::any_of(entries_of(entries_, job), [](const auto& entry) {
    return entry.second.lease && entry.second.for_dependents;
  });
}

bool HoldTable::holds_for_dependents() const {
  return std::ranges::any_of(entries_, [](const auto& entry) { return entry.second.for_dependents; });
}

bool HoldTable::is_stopping() const {
  return std::ranges::any_of(
      entries_, [](const auto& entry) { return entry.second.processes != 0 && entry.second.told_to_stop; });
}

bool HoldTable::was_told_to_stop(AttemptId attempt) const {
  return std::ranges::any_of(entries_of(entries_, job_of_attempt_.at(attempt)), [&](const auto& entry) {
    return entry.second.processes == attempt && entry.second.told_to_stop;
  });
}

// An order that the plan added to keep jobs apart passes nothing on.
std::vector<std::pair<std::size_t, Grants>> HoldTable::items_upstream_of(std::size_t job) const {
  const auto& steps = plan_.steps;
  const auto has_items = [](const auto& entry) {
    return entry.second.for_dependents && !entry.second.grants.empty();
  };
  if ((steps[job].after.empty() && steps[job].needed_suites.empty()) ||
      std::ranges::none_of(entries_, has_items)) {
    return {};
  }
  std::vector<std::pair<std::size_t, Grants>> items;
  Indexes found{job};
  std::vector<bool> seen(plan_.nodes());
  for (std::size_t at = 0; at < found.size(); ++at) {  // NOLINT(modernize-loop-convert): it grows
    Indexes upstream;
    std::ranges::copy_if(steps[found[at]].after, std::back_inserter(upstream), [&](std::size_t earlier) {
      return std::ranges::binary_search(steps[earlier].dependents, found[at]);
    });
    for (const std::size_t suite : steps[found[at]].needed_suites) {
      if (!seen[plan_.node_of_suite(suite)]) {
        seen[plan_.node_of_suite(suite)] = true;
        const Indexes& members = plan_.suites[suite].members;
        const auto middle = upstream.insert(upstream.end(), members.begin(), members.end());
        std::inplace_merge(upstream.begin(), middle, upstream.end());
      }
    }
    for (const std::size_t earlier : upstream) {
      if (seen[earlier]) {
        continue;
      }
      seen[earlier] = true;
      found.push_back(earlier);
      if (const auto range = entries_of(entries_, earlier);
          range.begin() != range.end() && has_items(*std::prev(range.end()))) {
        items.emplace_back(earlier, std::prev(range.end())->second.grants);
      }
    }
  }
  return items;
}

}  // namespace interlock
