#pragma once

#include <deque>
#include <functional>

#include "engine/engine.hpp"
#include "evidence/run_record.hpp"
#include "random_suite.hpp"

namespace interlock::testing {

using Move = std::function<void()>;

/// A real engine between a model of CTest, a model of its jobs' processes, and a board.
class SimulatedRun {
 public:
  struct Process {
    std::size_t job = 0;
    TicketId ticket = 0;
    enum class Stage { Running, Serving, LeftOver } stage = Stage::Running;
    bool is_retry = false;
    bool told_to_stop = false;
    SandboxId sandbox = 0;
  };

  struct World {
    Dice& dice;
    Board& board;
    AdmissionRules rules;
    bool reckless;  ///< A waiter may start without its leases
    std::function<void(const SimulatedRun&, const Ticket&)> on_request;
    std::function<void(const Ticket&)> on_grant;
    std::function<void(const SimulatedRun&, std::size_t job)> on_start;
    std::function<void(const SimulatedRun&, const Process&)> on_stop;
    std::function<void(Change)> apply;
  };

  SimulatedRun(const World& world, std::string name, const std::string& checkout,
               std::shared_ptr<const Graph> suite, Plan planned, std::size_t slots)
      : id(std::move(name)),
        graph(std::move(suite)),
        plan(std::move(planned)),
        parallel(slots > 1),
        world_(world),
        counts_slots_(!plan.may_be_serial && world.dice.one_in(4)),
        repeats_until_pass_(world.dice.one_in(2)),
        ctest_slots_(slots + (counts_slots_ ? 3 : 0)),
        engine_(*graph, plan,
                {.run_id = id,
                 .workspace = checkout,
                 .slots = counts_slots_ ? static_cast<std::int64_t>(slots) : 0,
                 .takes_turns = slots == 1 && !plan.may_be_serial},
                0),
        tests_(plan.steps.size(), Test{world.dice.one_in(4) ? 2 : 1}) {
    change(Change::Kind::Join, {},
           {.pools = engine_.tickets().pools(), .needs = engine_.tickets().needs(), .checkout = checkout});
  }

  void add_moves(std::vector<Move>& moves, const std::vector<Decision>& decisions) {
    for (std::size_t job = 0; job < tests_.size(); ++job) {
      if (can_launch(job)) {
        moves.emplace_back([this, job] { launch(job); });
      } else if (tests_[job].unreported) {
        moves.emplace_back([this, job] { report_unlaunched(job); });
      }
    }
    for (const auto& [attempt, process] : processes) {
      // Services and leftovers never end by themselves.
      if (process.stage == Process::Stage::Running || process.told_to_stop) {
        moves.emplace_back([this, attempt = attempt] { advance(attempt); });
      }
    }
    const auto may_start = [&](const Decision& decision) {
      return decision.ticket->run == id && (decision.shares || world_.reckless);
    };
    if (std::ranges::any_of(decisions, may_start)) {
      moves.emplace_back([this] { wake(); });
    }
    for (const TicketId hold : deadlocked_holds(world_.board, decisions, id)) {
      if (!deadlocks_told_.contains(hold)) {
        moves.emplace_back([this, hold] {
          deadlocks_told_.insert(hold);
          feed(input::Deadlocked{hold});
        });
      }
    }
    if (!closed && std::ranges::all_of(tests_, &Test::done)) {
      moves.emplace_back([this] {
        closed = true;
        feed(input::Closed{});
      });
    }
  }

  /// Set while other runs wait for its next job. Any of them may make it, once it has waited long enough.
  std::optional<Move> lapse_of_turn() {
    const auto& last = world_.board.runs.at(id).last_turn;
    return last ? std::optional<Move>(
                      [this, ticket = last->id] { change(Change::Kind::Park, {.id = ticket}); })
                : std::nullopt;
  }

  bool has_ended() const { return closed && processes.empty(); }
  /// CTest is done with the job.
  bool is_done(std::size_t job) const { return tests_[job].done; }
  bool has_started(std::size_t job) const { return tests_[job].started; }
  bool has_passed(std::size_t job) const { return tests_[job].done && !tests_[job].failed; }
  bool may_still_run(std::size_t job) const { return !is_done(job) && !engine_.jobs().is_over(job); }
  /// The job's latest attempt failed, so another would be a retry.
  bool last_failed(std::size_t job) const { return tests_[job].last_failed; }

  /// The job's latest. Zero for none.
  SandboxId sandbox_of(std::size_t job) const { return tests_[job].sandbox; }
  /// Later jobs may look for its temp files or its processes.
  bool has_left_something(std::size_t job) const {
    return tests_[job].left_files || std::ranges::any_of(processes, [&](const auto& entry) {
             return entry.second.job == job && plan.steps[job].leftovers != Leftovers::EndNow;
           });
  }

  const std::string id;
  const std::shared_ptr<const Graph> graph;
  const Plan plan;
  const bool parallel;
  std::map<AttemptId, Process> processes;
  std::set<SandboxId> removed_sandboxes;
  bool closed = false;

 private:
  struct Test {
    int rounds_left = 1;
    bool launched = false;
    bool started = false;
    bool done = false;
    bool failed = false;
    bool last_failed = false;
    bool unreported = false;  ///< CTest could not start it, and its log has yet to be read
    bool left_files = false;
    SandboxId sandbox = 0;
  };

  bool can_launch(std::size_t job) const {
    return !tests_[job].launched && !tests_[job].done &&
           static_cast<std::size_t>(std::ranges::count_if(tests_, &Test::launched)) < ctest_slots_ &&
           std::ranges::all_of(plan.steps[job].after, [&](std::size_t earlier) { return is_done(earlier); });
  }

  void launch(std::size_t job) {
    const auto failed = [&](std::size_t earlier) { return tests_[earlier].failed; };
    const Step& step = plan.steps[job];
    const bool blocked =
        std::ranges::any_of(step.setups, failed) || std::ranges::any_of(step.prerequisites, failed);
    if (blocked || world_.dice.one_in(15)) {
      tests_[job] = {.done = true, .failed = true, .unreported = true};
      return;
    }
    if (plan.may_be_serial && std::ranges::any_of(tests_, &Test::launched) &&
        !std::exchange(seen_parallel_, true)) {
      feed(input::SeenParallel{});
    }
    tests_[job].launched = true;
    for (const std::size_t earlier : engine_.jobs().passed_over_by(job)) {
      report_unlaunched(earlier);
    }
    feed(input::Launched{job, world_.dice.one_in(4) ? 1 : 0});
  }

  void report_unlaunched(std::size_t job) {
    tests_[job].unreported = false;
    feed(input::Over{job, "CTest could not start it"});
  }

  void advance(AttemptId attempt) {
    Process& process = processes.at(attempt);
    const Process was = process;
    const bool fails = world_.dice.one_in(6);
    const bool is_service = plan.steps[was.job].is_service();
    if (was.stage == Process::Stage::Running && is_service && !fails) {
      process.stage = Process::Stage::Serving;
      return feed(input::ServiceReady{was.job});
    }
    const bool leaves = was.stage == Process::Stage::Running && !is_service && world_.dice.one_in(3);
    process.stage = Process::Stage::LeftOver;
    if (!leaves) {
      processes.erase(attempt);
    }
    if (was.stage == Process::Stage::LeftOver) {
      return feed(input::Cleared{attempt});
    }
    tests_[was.job].last_failed = fails;
    tests_[was.job].left_files = tests_[was.job].left_files || (was.sandbox != 0 && world_.dice.one_in(4));
    const bool has_files = std::ranges::any_of(
        tests_, [&](const Test& test) { return test.sandbox == was.sandbox && test.left_files; });
    feed(input::Ended{{was.job, fails ? JobState::Failed : JobState::Passed},
                      was.told_to_stop ? input::Ended::Cause::Stopped : input::Ended::Cause::Exited,
                      leaves,
                      has_files});
  }

  void feed(Input input) {
    inputs_.push_back(std::move(input));
    wake();
  }

  // As the coordinator does: all news first, then a look at the board, until that brings no more news.
  void wake() {
    for (bool woken = false; !woken || !inputs_.empty();) {
      if (inputs_.empty()) {
        inputs_.emplace_back(input::Woke{});
        woken = true;
      }
      const Input input = std::move(inputs_.front());
      inputs_.pop_front();
      for (Action& action : engine_.handle(input, 0)) {
        woken = woken && !std::holds_alternative<action::Answer>(action);
        std::visit([this](auto& one) { perform(one); }, action);
      }
    }
  }

  void change(Change::Kind kind, Ticket ticket, RunEntry entry = {}) {
    ticket.run = id;
    world_.apply({kind, std::move(ticket), std::move(entry)});
  }

  void perform(const action::Request& request) {
    world_.on_request(*this, request.ticket);
    change(Change::Kind::Request, request.ticket);
  }

  void perform(const action::Try& attempt) {
    const Ticket* ticket = world_.board.find(id, attempt.ticket);
    const auto decisions = decide(world_.board, world_.rules);
    const Decision& decision = *std::ranges::find(decisions, ticket, &Decision::ticket);
    if (!decision.shares && !world_.reckless) {
      inputs_.emplace_back(
          input::Refused{attempt.job, describe_blockage(world_.board, decision, decision.in_the_way)});
    } else if (!attempt.take) {
      inputs_.emplace_back(input::Refused{attempt.job});
    } else {
      const auto shares = decision.shares.value_or(std::vector<Shares>(ticket->claims.size()));
      change(Change::Kind::Grant, {.id = attempt.ticket, .shares = shares});
      world_.on_grant(*ticket);
      last_granted_ = attempt.ticket;
      inputs_.emplace_back(input::Granted{attempt.job, shares});
    }
  }

  void perform(const action::Hold& hold) {
    change(Change::Kind::Hold, {.id = hold.ticket, .claims = hold.only, .hold = hold.kind});
  }
  void perform(const action::Release& release) {
    change(Change::Kind::Release, {.id = release.lease.ticket()});
  }
  void perform(const action::Declare& declare) { change(Change::Kind::Update, {}, {.needs = declare.needs}); }

  void perform(const action::Start& start) {
    tests_[start.job].sandbox = start.sandbox;
    world_.on_start(*this, start.job);
    tests_[start.job].started = true;
    processes[start.attempt] = {.job = start.job,
                                .ticket = last_granted_,
                                .is_retry = last_failed(start.job),
                                .sandbox = start.sandbox};
  }

  void perform(const action::RemoveSandbox& removal) { removed_sandboxes.insert(removal.sandbox); }

  void perform(const action::Stop& stop) {
    processes.at(stop.attempt).told_to_stop = true;
    world_.on_stop(*this, processes.at(stop.attempt));
  }

  void perform(const action::Answer& answer) {
    Test& test = tests_[answer.job];
    test.failed = !is_green(answer.result.state);
    if (--test.rounds_left > 0 && test.failed == repeats_until_pass_) {
      inputs_.emplace_back(input::Launched{answer.job});  // In the same slot
    } else {
      test.launched = false;
      test.done = true;
      inputs_.emplace_back(input::Over{answer.job});
    }
  }

  template <class Other>
  void perform(const Other& /*of_no_consequence*/) {}

  const World& world_;
  const bool counts_slots_;        ///< As `interlock run` does, giving CTest spare ones
  const bool repeats_until_pass_;  ///< If it has rounds. Otherwise it repeats until a failure
  const std::size_t ctest_slots_;
  Engine engine_;
  std::vector<Test> tests_;
  std::deque<Input> inputs_;
  bool seen_parallel_ = false;
  TicketId last_granted_ = 0;
  std::set<TicketId> deadlocks_told_;
};

}  // namespace interlock::testing
