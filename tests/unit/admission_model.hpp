#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <random>
#include <set>

#include "declaring.hpp"
#include "lease/admission.hpp"
#include "plan/holds.hpp"

/// Random runs, planned by the real planner, that meet on one board in a random order of events.
namespace interlock::testing {

class Dice {
 public:
  explicit Dice(unsigned seed) : generator_(seed) {}
  std::size_t below(std::size_t limit) { return generator_() % limit; }
  bool one_in(std::size_t chances) { return below(chances) == 0; }

 private:
  std::mt19937 generator_;
};

inline TestDeclaration random_job(Dice& dice, std::size_t index) {
  const Strings exclusive{"host:a",      "host:b",      "host:c",     "host:pool",
                          "host:pool=1", "host:pool=3", "host:pool*2"};
  const auto name_of = [](std::size_t job) { return "job" + std::to_string(job); };
  const auto kind = dice.one_in(6) ? JobKind::Service : (dice.one_in(3) ? JobKind::Test : JobKind::Suite);
  Words words;
  NativeFacts native;
  for (std::size_t count = dice.below(3); count > 0; --count) {
    words.push_back({"RESOURCES", {exclusive[dice.below(exclusive.size())]}});
  }
  if (dice.one_in(4)) {
    words.push_back({"SHARED_RESOURCES", {exclusive[dice.below(4)]}});
  }
  if (kind == JobKind::Suite && !dice.one_in(6)) {
    words.push_back({"PARALLEL_SAFE", {"ON"}});
  }
  if (index > 0 && dice.one_in(2)) {
    native.depends.push_back(name_of(dice.below(index)));
  }
  if (index > 0 && dice.one_in(3)) {
    words.push_back({"DEPENDS_ON", {name_of(dice.below(index))}});
  }
  if (dice.one_in(3)) {
    words.push_back({"HOLD_FOR_DEPENDENTS", {"ON"}});
  }
  return declared(kind, name_of(index), words, native);
}

inline std::unique_ptr<Planned> random_plan(Dice& dice, bool parallel) {
  while (true) {
    Declarations declarations;
    const Strings items = dice.one_in(5) ? Strings{"0..2"} : Strings{"0..1"};
    declarations.resources.push_back(
        resource("host:pool", {{"ITEMS", items}, {"SLOTS", {dice.one_in(5) ? "3" : "4"}}}));
    for (std::size_t index = 0, count = 2 + dice.below(4); index < count; ++index) {
      declarations.tests.push_back(random_job(dice, index));
    }
    try {
      return std::make_unique<Planned>(std::move(declarations), RunFacts{.parallel = parallel});
    } catch (const UsageError&) {
      continue;  // Services that cannot be ordered apart
    }
  }
}

enum class Finding { Nothing, Overlap, Deadlock, Starvation };

class Simulation {
 public:
  /// With `reckless`, a waiter sometimes starts without its leases, to show that overlaps are noticed.
  Simulation(unsigned seed, AdmissionRules rules, bool reckless = false)
      : dice_(seed), rules_(rules), reckless_(reckless), runs_to_come_(3 + dice_.below(3)) {}

  Finding run() {
    while (finding_ == Finding::Nothing && (runs_to_come_ > 0 || !runs_.empty())) {
      const auto moves = possible_moves();
      if (moves.empty()) {
        return Finding::Deadlock;
      }
      moves[dice_.below(moves.size())]();
      if (!runs_.empty() && dice_.one_in(150)) {
        leave(std::next(runs_.begin(), static_cast<long>(dice_.below(runs_.size()))));  // A crash
      }
    }
    return finding_;
  }

 private:
  struct JobState {
    int rounds_left = 1;
    TicketId ticket = 0;
    bool running = false;
    TicketId held = 0;
    std::set<std::string> may_overtake;  ///< The runs that were holding, or queued to, when it arrived
  };
  struct Run {
    std::string id;
    std::size_t slots;
    std::unique_ptr<Planned> planned;
    std::vector<JobState> jobs;
    TicketId last_ticket = 0;

    const std::vector<Step>& steps() const { return planned->plan.steps; }
  };
  using Move = std::function<void()>;

  std::vector<Move> possible_moves() {
    std::vector<Move> moves;
    if (runs_to_come_ > 0 && runs_.size() < 3) {
      moves.emplace_back([this] { join(); });
    }
    for (Run& run : runs_) {
      const auto used = static_cast<std::size_t>(std::ranges::count_if(run.jobs, &JobState::ticket));
      for (std::size_t at = 0; at < run.jobs.size(); ++at) {
        const auto is_over = [&](std::size_t earlier) { return run.jobs[earlier].rounds_left == 0; };
        if (run.jobs[at].running) {
          moves.emplace_back([this, &run, at] { finish(run, at); });
        } else if (!is_over(at) && run.jobs[at].ticket == 0 && used < run.slots &&
                   std::ranges::all_of(run.steps()[at].after, is_over)) {
          moves.emplace_back([this, &run, at] { request(run, at); });
        }
      }
    }
    for (const Decision& decision : decide(board_, rules_)) {
      if (decision.shares || reckless_) {
        moves.emplace_back([this, decision] { grant(decision); });
      }
    }
    return moves;
  }

  static std::string name_on_board(const Run& run, const EffectiveClaim& claim) {
    return claim.through_service ? run.id + "|" + claim.resource : claim.resource;
  }

  void publish_needs(const Run& run) {
    Needs& needs = board_.runs.at(run.id).needs;
    needs.clear();
    for (std::size_t at = 0; at < run.jobs.size(); ++at) {
      for (const auto& claim :
           run.jobs[at].rounds_left > 0 ? run.steps()[at].claims : std::vector<EffectiveClaim>()) {
        Claim need = need_of(run.planned->graph, run.planned->plan, run.steps()[at], claim);
        need.resource = name_on_board(run, claim);
        needs[need.resource].push_back(need);
      }
    }
  }

  void join() {
    const std::size_t slots = 1 + dice_.below(3);
    Run& run = runs_.emplace_back(
        Run{"run" + std::to_string(runs_to_come_--), slots, random_plan(dice_, slots > 1)});
    const int rounds = dice_.one_in(4) ? 2 : 1;
    for (const Step& step : run.steps()) {
      run.jobs.push_back({step.is_service() ? 1 : rounds});
    }
    board_.apply({Change::Kind::Join, {.run = run.id}, {.pools = {{"host:pool", pool_of(run)}}}});
    publish_needs(run);
  }

  static const Pool& pool_of(const Run& run) { return run.planned->graph.resources.at("host:pool").pool; }

  void leave(std::list<Run>::iterator run) {
    board_.apply({Change::Kind::Leave, {.run = run->id}});
    runs_.erase(run);
  }

  void request(Run& run, std::size_t at) {
    Ticket ticket{.run = run.id, .id = ++run.last_ticket, .firm = run.steps()[at].is_service()};
    for (const auto& claim : run.steps()[at].claims) {
      ticket.claims.push_back(static_cast<const Claim&>(claim));
      ticket.claims.back().resource = name_on_board(run, claim);
    }
    run.jobs[at].ticket = ticket.id;
    run.jobs[at].may_overtake.clear();
    for (const Ticket& other : board_.tickets) {
      if (other.binds_others()) {
        run.jobs[at].may_overtake.insert(other.run);
      }
    }
    board_.apply({Change::Kind::Request, ticket});
  }

  JobState& job_of(const Ticket& ticket) {
    return *std::ranges::find(std::ranges::find(runs_, ticket.run, &Run::id)->jobs, ticket.id,
                              &JobState::ticket);
  }

  static bool clash(const Ticket& one, const Ticket& other) {
    for (const Claim& claim : one.claims) {
      for (const Claim& rival : other.claims) {
        const bool share_pool = claim.resource == "host:pool" && !claim.shared && !rival.shared;
        const bool exempt = one.run == other.run && claim.between_runs && rival.between_runs;
        if (claim.resource == rival.resource && !(claim.shared && rival.shared) && !share_pool && !exempt) {
          return true;
        }
      }
    }
    return false;
  }

  // A run's own holds do not keep its jobs off, unless they are a service's.
  static bool excludes(const Ticket& lease, const Ticket& newcomer) {
    return lease.run != newcomer.run || lease.state == TicketState::Granted || lease.firm;
  }

  bool overfills_pool(const Ticket& granted) const {
    constexpr std::int64_t kLargestItem = 4;
    std::map<std::string, std::int64_t> used;
    std::set<std::string> own;
    for (const Ticket& lease : board_.tickets) {
      for (std::size_t at = 0; lease.is_lease() && excludes(lease, granted) && at < lease.claims.size();
           ++at) {
        for (const Item& share : lease.shares[at]) {
          used[share.id] += share.slots == kWholeItem ? kLargestItem : share.slots;
          if (&lease == &granted) {
            own.insert(share.id);
          }
        }
      }
    }
    return std::ranges::any_of(own, [&](const std::string& item) { return used[item] > kLargestItem; });
  }

  void grant(const Decision& decision) {
    const Ticket& ticket = *decision.ticket;
    bool arrived_earlier = true;
    for (const Ticket& other : board_.tickets) {
      arrived_earlier = arrived_earlier && &other != &ticket;
      if (other.is_lease() && excludes(other, ticket) && clash(other, ticket)) {
        finding_ = Finding::Overlap;
      } else if (!other.is_lease() && arrived_earlier && other.run != ticket.run && clash(other, ticket) &&
                 !job_of(other).may_overtake.contains(ticket.run) && !reckless_) {
        finding_ = Finding::Starvation;
      }
    }
    job_of(ticket).running = true;
    board_.apply(
        {Change::Kind::Grant,
         {.run = ticket.run, .id = ticket.id, .shares = decision.shares.value_or(std::vector<Shares>())}});
    finding_ = overfills_pool(ticket) ? Finding::Overlap : finding_;
  }

  void release(const Run& run, TicketId& ticket) {
    board_.apply({Change::Kind::Release, {.run = run.id, .id = std::exchange(ticket, 0)}});
  }

  void finish(Run& run, std::size_t at) {
    JobState& job = run.jobs[at];
    job.running = false;
    if (run.steps()[at].keeps_claims()) {
      board_.apply({Change::Kind::Hold, {.run = run.id, .id = job.ticket}});
      std::swap(job.ticket, job.held);
    }
    release(run, job.ticket);
    if (--job.rounds_left > 0) {
      request(run, at);  // CTest repeats a test at once, in the same slot
      return;
    }
    publish_needs(run);
    const auto is_over = [&](std::size_t step) { return run.jobs[step].rounds_left == 0; };
    for (std::size_t step = 0; step < run.jobs.size(); ++step) {
      if (is_over(step) &&
          std::ranges::all_of(reachable_from(run.planned->plan, step, &Step::dependents), is_over)) {
        release(run, run.jobs[step].held);
      }
    }
    if (std::ranges::all_of(all_indexes(run.jobs.size()), is_over)) {
      leave(std::ranges::find(runs_, run.id, &Run::id));
    }
  }

  Dice dice_;
  AdmissionRules rules_;
  bool reckless_;
  std::size_t runs_to_come_;
  Board board_;
  std::list<Run> runs_;
  Finding finding_ = Finding::Nothing;
};

}  // namespace interlock::testing
