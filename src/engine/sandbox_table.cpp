#include "engine/sandbox_table.hpp"

#include <algorithm>

namespace interlock {

SandboxTable::SandboxTable(const Plan& plan, const JobTable& jobs, Actions& actions)
    : plan_(plan), jobs_(jobs), actions_(actions), by_group_(plan.one_sandbox_for_a_group) {
  if (std::ranges::any_of(plan.steps, [](const Step& step) { return step.isolation().any(); })) {
    members_.resize(plan.nodes());
  }
  for (std::size_t job = 0; job < members_.size(); ++job) {
    for (const std::size_t earlier : joins_of(job)) {
      members_[earlier].followers.push_back(job);
      ++members_[earlier].open_followers;
    }
  }
}

const Indexes& SandboxTable::joins_of(std::size_t node) const {
  return node < plan_.steps.size() ? plan_.steps[node].joins : plan_.suites[node - plan_.steps.size()].joins;
}

// A suite is like a job that is over and never ran.
bool SandboxTable::is_over(std::size_t node) const {
  return node >= plan_.steps.size() || jobs_.is_over(node);
}

SandboxId SandboxTable::open_sandbox() {
  sandboxes_[++last_sandbox_];
  return last_sandbox_;
}

SandboxId SandboxTable::place(std::size_t job) {
  const Step& step = plan_.steps[job];
  if (!step.isolation().any()) {
    return 0;
  }
  Member& member = members_[job];
  if (member.holds) {
    return member.sandbox;
  }
  if (by_group_ && !step.sandbox_group->is_learned) {
    const auto [shared, is_first] = sandbox_of_group_.try_emplace(step.sandbox_group->number);
    if (is_first) {
      shared->second = open_sandbox();
      ++sandboxes_[shared->second].holders;  // Until the run ends
    }
    member.sandbox = shared->second;
  } else if (const SandboxId joined = find_joined(job); joined != 0) {
    member.sandbox = joined;
    member.left_at = sandboxes_[joined].times_empty;  // Even if it never starts
  } else {
    member.sandbox = member.offered != 0 ? member.offered : open_sandbox();
  }
  ++sandboxes_[member.sandbox].holders;
  member.holds = true;
  offer(job, 0);
  // A script's next round may come after the job was taken to be over. Its sandbox then stays to the end.
  if (jobs_.is_over(job)) {
    ++sandboxes_[member.sandbox].holders;
  }
  review(job);
  return member.sandbox;
}

bool SandboxTable::keeps_others_in(std::size_t job) const {
  const Member& member = members_[job];
  return member.holds && (!jobs_.is_over(job) || member.left_at == sandboxes_.at(member.sandbox).times_empty);
}

// A job that never ran passes on what came before it, but joins none of its followers to another.
SandboxId SandboxTable::find_joined(std::size_t job) {
  std::vector<std::pair<std::size_t, bool>> frontier;
  const auto look_from = [&, search = ++searches_](std::size_t at, bool downstream) {
    if (std::exchange(members_[at].seen_in_search.at(downstream ? 1 : 0), search) != search) {
      frontier.emplace_back(at, downstream);
    }
  };
  look_from(job, true);
  look_from(job, false);
  while (!frontier.empty()) {
    const auto [at, downstream] = frontier.back();
    frontier.pop_back();
    for (const std::size_t next : downstream ? members_[at].followers : joins_of(at)) {
      if (keeps_others_in(next)) {
        return members_[next].sandbox;
      }
      if (members_[next].sandbox == 0) {
        look_from(next, downstream);
        look_from(next, is_over(next) ? downstream : !downstream);
      }
    }
  }
  return 0;
}

void SandboxTable::note_end(std::size_t job, AttemptId attempt, bool has_processes, bool has_files) {
  if (members_.empty() || !members_[job].holds) {
    return;
  }
  Member& member = members_[job];
  Occupants& occupants = sandboxes_.at(member.sandbox);
  if (has_processes) {
    const Step& step = plan_.steps[job];
    const bool are_lasting = step.leftovers != Leftovers::EndNow;
    processes_[attempt] = {member.sandbox, are_lasting};
    ++occupants.holders;
    occupants.lasting += are_lasting ? 1 : 0;
  }
  member.left_at = occupants.times_empty;
  if (!has_files && occupants.lasting == 0) {
    ++occupants.times_empty;
  }
}

void SandboxTable::clear(AttemptId attempt) {
  if (const auto gone = processes_.extract(attempt)) {
    sandboxes_.at(gone.mapped().sandbox).lasting -= gone.mapped().are_lasting ? 1 : 0;
    let_go(gone.mapped().sandbox);
  }
}

void SandboxTable::retire(std::size_t job) {
  if (members_.empty()) {
    return;
  }
  for (const std::size_t cleanup : plan_.steps[job].cleanups) {
    if (keeps_others_in(job) && members_[cleanup].sandbox == 0 && !jobs_.is_over(cleanup)) {
      offer(cleanup, members_[job].sandbox);
    }
  }
  offer(job, 0);
  review(job);
}

// Zero withdraws the offer.
void SandboxTable::offer(std::size_t cleanup, SandboxId sandbox) {
  if (sandbox != 0) {
    ++sandboxes_.at(sandbox).holders;
  }
  if (const SandboxId withdrawn = std::exchange(members_[cleanup].offered, sandbox); withdrawn != 0) {
    let_go(withdrawn);
  }
}

void SandboxTable::review(std::size_t job) {
  for (Indexes changed{job}; !changed.empty();) {
    const std::size_t at = changed.back();
    changed.pop_back();
    Member& member = members_[at];
    const bool is_done =
        is_over(at) && (member.open_followers == 0 || (member.sandbox != 0 && !keeps_others_in(at)));
    if ((is_done || member.sandbox != 0) && std::exchange(member.is_open, false)) {
      for (const std::size_t earlier : joins_of(at)) {
        --members_[earlier].open_followers;
        changed.push_back(earlier);
      }
    }
    if (is_done && std::exchange(member.holds, false)) {
      let_go(member.sandbox);
    }
  }
}

void SandboxTable::let_go(SandboxId sandbox) {
  if (--sandboxes_.at(sandbox).holders == 0) {
    sandboxes_.erase(sandbox);
    actions_.emplace_back(action::RemoveSandbox{sandbox});
  }
}

}  // namespace interlock
