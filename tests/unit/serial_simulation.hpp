#pragma once

#include "simulation.hpp"

namespace interlock::testing {

/// The clauses by which serial runs take turns. The simulation undoes one by changing what the board is told.
enum class TurnClause { None, Yielding, KeptBetweenJobs, ShortRunsGoOn, OnlyToEarlierRuns, Lapsing };

/// Serial runs of plain tests that all pass, in which the order of the jobs can be judged exactly. One run
/// may be stopped between two jobs until all the others have ended.
class SerialSimulation {
 public:
  explicit SerialSimulation(unsigned seed, TurnClause undone = TurnClause::None)
      : dice_(seed),
        undone_(undone),
        world_{calm_,
               board_,
               {},
               false,
               [this](const SimulatedRun& run, const Ticket&) { passed_by_[run.id] = {}; },
               [](const Ticket&) {},
               [this](const SimulatedRun& run, std::size_t) { check_start(run); },
               [](const auto&, const auto&) {},
               [this](Change change) { apply(std::move(change)); }} {}

  std::set<Finding> run() {
    while (findings_.empty() && (joined_ < kRuns || !runs_.empty())) {
      const auto moves = possible_moves();
      if (moves.empty()) {
        return {Finding::Deadlock};
      }
      moves[dice_.below(moves.size())]();
    }
    return findings_;
  }

 private:
  static constexpr std::size_t kRuns = 6;

  std::vector<Move> possible_moves() {
    std::vector<Move> moves;
    const auto decisions = decide(board_);
    for (auto run = runs_.begin(); run != runs_.end(); ++run) {
      const auto lapse = run->lapse_of_turn();
      if (lapse && stopped_.empty() && dice_.one_in(40)) {
        stopped_ = run->id;
      }
      has_continued_ = has_continued_ || (run->id == stopped_ && runs_.size() == 1);
      if (run->id != stopped_ || has_continued_) {
        run->add_moves(moves, decisions);
      } else if (lapse && undone_ != TurnClause::Lapsing) {
        moves.push_back(*lapse);
      }
      if (run->has_ended()) {
        moves.emplace_back([this, run] {
          board_.apply({Change::Kind::Leave, {.run = run->id}});
          runs_.erase(run);
        });
      }
    }
    if (joined_ < kRuns && (runs_.empty() || dice_.one_in(6))) {
      moves.emplace_back([this] { join(); });
    }
    return moves;
  }

  void join() {
    Declarations declarations;
    for (std::size_t left = dice_.one_in(3) ? 1 : 2 + dice_.below(9); left > 0; --left) {
      declarations.tests.push_back(
          declared(dice_.one_in(5) ? JobKind::Suite : JobKind::Test, job_name(left)));
    }
    const auto suite = std::make_shared<const Graph>(build_graph(std::move(declarations), {}));
    const std::string id = "run" + std::to_string(++joined_);
    left_[id] = suite->jobs.size();
    runs_.emplace_back(world_, id, id, suite, make_plan(*suite, all_indexes(suite->jobs.size()), {}), 1);
  }

  void apply(Change change) {
    auto& turn = change.ticket.turn;
    if (undone_ == TurnClause::Yielding) {
      turn.reset();
    } else if (turn && undone_ == TurnClause::ShortRunsGoOn) {
      turn->left += 100;
    }
    board_.apply(change);
    RunEntry& run = board_.runs.at(change.ticket.run);
    if (undone_ == TurnClause::KeptBetweenJobs) {
      run.last_turn.reset();
    } else if (undone_ == TurnClause::OnlyToEarlierRuns && change.kind == Change::Kind::Join) {
      run.place = kRuns - joined_;
    }
  }

  bool is_short_beside(const std::string& run, const std::string& other) const {
    return left_.at(run) == 1 || 2 * left_.at(run) <= left_.at(other);
  }

  // The runs are in the order in which they joined, and so are their names.
  void check_start(const SimulatedRun& run) {
    const SimulatedRun& first = runs_.front();
    const bool is_under_way = left_[first.id] > 0 && left_[first.id] < first.plan.steps.size();
    if (&first != &run && first.id != stopped_ && is_under_way && !is_short_beside(run.id, first.id)) {
      findings_.insert(Finding::Interleaving);
    }
    passed_by_.erase(run.id);
    for (auto& [waiter, runs] : passed_by_) {
      const auto is_worth_waiting_for = [&, &waiter = waiter](const SimulatedRun& other) {
        return other.id < waiter && !is_short_beside(waiter, other.id);
      };
      if (std::ranges::any_of(runs_, is_worth_waiting_for)) {
        runs.clear();
      } else if (!runs.insert(run.id).second) {
        findings_.insert(waiter < run.id ? Finding::Starvation : Finding::ShortRunWaits);
      }
    }
    --left_[run.id];
  }

  Dice dice_;
  Dice calm_{0, true};
  const TurnClause undone_;
  Board board_;
  const SimulatedRun::World world_;
  std::list<SimulatedRun> runs_;
  std::size_t joined_ = 0;
  std::string stopped_;
  bool has_continued_ = false;
  std::map<std::string, std::size_t> left_;  ///< By run, the jobs that have yet to start
  /// For each run that waits, the runs that have started a job since it had no earlier run to wait for.
  std::map<std::string, std::set<std::string>> passed_by_;
  std::set<Finding> findings_;
};

}  // namespace interlock::testing
