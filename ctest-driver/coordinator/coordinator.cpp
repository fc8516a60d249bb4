#include "coordinator/coordinator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "coordinator/dispatcher.hpp"
#include "coordinator/durations.hpp"
#include "coordinator/run_token.hpp"
#include "coordinator/start_order.hpp"
#include "emit/launched_form.hpp"
#include "evidence/folder.hpp"
#include "evidence/summary.hpp"
#include "model/cmake_text.hpp"
#include "platform/signals.hpp"
#include "report/github_summary.hpp"
#include "supervise/sweep.hpp"

namespace interlock {
namespace {

fs::path requested_evidence_folder(const PlannedRun& run) {
  if (run.request && !run.request->evidence_dir.empty()) {
    return run.request->evidence_dir;
  }
  const auto named = environment_value("INTERLOCK_EVIDENCE_DIR");
  return named ? path_from_shell(*named) : fs::path();
}

// ctest gives this file its real name once it has run all that it means to.
fs::path draft_log_of(ProcessId ctest) {
  for (fs::path file : open_files_of(ctest)) {
    if (file.filename().string().starts_with("LastTest") && file.extension().string().starts_with(".tmp")) {
      return file;
    }
  }
  return {};
}

// To ctest a disabled test is no test.
bool fails_for_want_of_tests(const PlannedRun& run) {
  return run.options.no_tests_is_error && std::ranges::none_of(run.plan.steps, &Step::will_run);
}

class Coordinator {
 public:
  Coordinator(Channel& warden, Channel& front, ProcessId ctest, const fs::path& recording)
      : warden_(warden),
        front_(front),
        ctest_(token_of(ctest)),
        ctest_ended_(watch_process(ctest_)),
        draft_log_(draft_log_of(ctest)),
        run_(plan_for_ctest(ctest, recording)),
        limits_(read_queue_limits(run_->request ? run_->request->queue_timeout : std::nullopt)),
        terms_(*run_, run_id_),
        missing_(run_->tree.start / "Testing/Temporary", run_->tree.configuration),
        lessee_(locks_, run_id_, terms_.entry(ctest_)) {}

  // Everything that can refuse the run comes before the evidence folder is taken.
  void start() try {
    const auto durations = run_->parallel() ? recall_durations(locks_, run_->tree.top.project) : Durations();
    make_way_for_rivals(*run_, locks_, run_id_);
    const auto code = launched_form(*run_, listener_.address(), durations, missing_) +
                      RunToken{ctest_, listener_.address(), token_of(parent_process())}.cmake_code();
    RunPlan plan = describe_run(*run_, run_id_);
    auto folder = reserve_evidence_folder(plan.scope.build_dir, run_id_, requested_evidence_folder(*run_));
    chronicle_.emplace(std::move(folder), std::move(plan));
    dispatcher_.emplace(Dispatcher::Context{*run_, *chronicle_, lessee_, terms_, missing_, limits_, ctest_,
                                            [this](const std::string& line) { announce(line); },
                                            slot_priorities(*run_, durations)});
    const auto warning =
        run_->tree.started_above
            ? cmake_call("message", {"interlock: " + chronicle_->run().plan.limitations.back()})
            : "";
    Message reply{{"0", code + warning, chronicle_->folder().string()}};
    std::ranges::move(lessee_.address().to_strings(), std::back_inserter(reply.parts));
    warden_.send(reply);
  } catch (...) {
    lessee_.leave();
    throw;
  }

  void run() {
    try {
      while (!ending_) {
        step();
        look_for_ending();
      }
    } catch (const std::exception& error) {
      end_with(event::Ending::Broken, fmt::format("the coordinator failed: {}", error.what()));
      deaf_ = true;
      callers_.clear();
    }
    wind_down();
    deaf_ = false;
    answer_stragglers();
  }

 private:
  void announce(const std::string& line) const {
    const auto text = "interlock: " + printable(line, true) + "\n";
    if (run_->request) {
      front_.send({{std::string(kConsoleLine), text}});
    } else if (!run_->options.quiet) {
      write_to_console_of(ctest_, text);
    }
  }

  void end_with(event::Ending ending, const std::string& reason) {
    if (!ending_ || (*ending_ == event::Ending::Completed && ending == event::Ending::Broken)) {
      ending_ = ending;
      reason_ = reason;
    }
  }

  // Callers are launchers, and the command that ctest runs after its tests.
  void take_calls(const Poller& poller, const std::function<void(Channel, Message)>& launch) {
    if (poller.ready(listener_.handle())) {
      for (Channel caller = listener_.accept(); !caller.closed(); caller = listener_.accept()) {
        callers_.push_back(std::move(caller));
      }
    }
    for (Channel& caller : callers_) {
      if (auto message = caller.poll(); message && message->parts.at(0) == kFinishRequest) {
        finisher_ = std::exchange(caller, {});
      } else if (message) {
        launch(std::exchange(caller, {}), std::move(*message));
      }
    }
    callers_.remove_if([](const Channel& caller) { return caller.closed(); });
  }

  void watch_callers(Poller& poller) const {
    if (!deaf_) {
      poller.add(listener_.handle());
      for (const Channel& caller : callers_) {
        poller.add(caller.handle());
      }
    }
  }

  void step() {
    Poller poller;
    watch_callers(poller);
    poller.add(tree_.handle());
    if (!ending_) {
      for (const Handle* handle : {&signals_.handle(), &warden_.handle(), &front_.handle()}) {
        poller.add(*handle);
      }
      if (!ctest_finished_) {
        poller.add(ctest_ended_);
      }
    }
    const Micros due = std::min(dispatcher_->watch(poller), chronicle_->keep_current());
    poller.wait(chronicle_->failure().empty() || ending_ ? due - steady_now() : 0);
    if (poller.ready(tree_.handle())) {
      tree_.reap();
    }
    if (!ending_) {
      look_at_neighbours(poller);
    }
    if (ending_ && !stopped_) {
      return;
    }
    if (!deaf_) {
      take_calls(poller, [&](Channel launcher, Message request) {
        dispatcher_->accept(std::move(launcher), std::move(request));
      });
    }
    dispatcher_->service(poller);
  }

  // A ctest that has not read our part of CTestCustom.cmake ends without asking the run to finish.
  void on_ctest_end() {
    const bool never_asks =
        run_->options.selection_hidden || run_->tree.started_above || run_->tree.custom_was_replaced;
    const bool none_cancelled =
        std::ranges::count(chronicle_->run().jobs, JobState::Cancelled, &JobRecord::state) == 0;
    ctest_finished_ =
        never_asks ? !draft_log_.empty() && !fs::exists(draft_log_)
                   : none_cancelled && !dispatcher_->has_launches() && dispatcher_->progress().all_over();
    if (!ctest_finished_) {
      end_with(event::Ending::Cancelled, "ctest was interrupted");
    }
  }

  void look_at_neighbours(const Poller& poller) {
    if (!ctest_finished_ && (!ctest_ended_ || poller.ready(ctest_ended_))) {
      on_ctest_end();
    } else if (const auto received = poller.ready(signals_.handle()) ? signals_.take() : std::nullopt) {
      end_with(event::Ending::Cancelled, "the run's coordinator got " + signal_name(received->signal));
    } else if (poller.ready(warden_.handle())) {
      end_with(event::Ending::Broken, "the run's warden process died");
    } else if (poller.ready(front_.handle())) {
      end_with(event::Ending::Cancelled, "interlock run was interrupted");
    }
  }

  void look_for_ending() {
    if (!dispatcher_->failure().empty()) {
      end_with(event::Ending::Broken, dispatcher_->failure());
    } else if (!chronicle_->failure().empty()) {
      end_with(event::Ending::Broken, chronicle_->failure());
    } else if ((ctest_finished_ || !finisher_.closed()) &&
               !(run_->options.hidden && dispatcher_->has_launches())) {
      // A job that a hidden timer cut short is first seen to its end, so that it counts as timed out.
      end_with(event::Ending::Completed, "");
    }
  }

  void wind_down() {
    dispatcher_->stop_all(reason_);
    stopped_ = true;
    while (dispatcher_->busy()) {
      step();
    }
    look_for_ending();
    if (ending_ == event::Ending::Completed) {
      dispatcher_->progress().explain_the_rest();
    }
    const bool failed_unseen = dispatcher_->failed_unseen();
    const bool strays = dispatcher_->lost_a_guardian();
    summary_ = dispatcher_->unseen_logs();
    dispatcher_.reset();
    if (strays) {
      sweep(tree_);
    }
    try {
      lessee_.leave();
    } catch (const std::exception& error) {
      end_with(event::Ending::Broken, error.what());
    }
    if (ending_ == event::Ending::Completed && fails_for_want_of_tests(*run_)) {
      // ctest fails such a run by itself, and the evidence has to agree.
      chronicle_->finish(event::Ending::Broken, "there was no test to run, and --no-tests=error is in force");
    } else {
      chronicle_->finish(*ending_, reason_);
    }
    report(failed_unseen);
  }

  void report(bool failed_unseen) {
    const RunRecord& record = chronicle_->run();
    remember_durations(locks_, record);
    prune_evidence(record.plan.scope.build_dir);
    summary_ += closing_summary(record, chronicle_->folder());
    summary_ += offer_github_summary(record);
    const bool intact = ending_ == event::Ending::Completed && chronicle_->failure().empty();
    ctest_must_fail_ = failed_unseen || !intact;
    const int status = chronicle_->failure().empty() ? exit_status(record) : kExitFailed;
    front_.send({{std::string(kRunResult), std::to_string(status), summary_}});
  }

  // ctest may still be launching tests. Each fails at once with the reason, and so does the run.
  void answer_stragglers() {
    while (finisher_.closed() && ctest_ended_ && !wait_readable(ctest_ended_, 0)) {
      Poller poller;
      watch_callers(poller);
      poller.add(ctest_ended_);
      poller.wait(kNever);
      try {
        take_calls(poller, [&](const Channel& launcher, const Message&) {
          refuse_launch(launcher, "not run: " + reason_);
        });
      } catch (const std::system_error&) {
        // Short of descriptors. These launchers fail without a reason, so that the run can still give it.
        if (std::exchange(callers_, {}).empty()) {
          throw;
        }
      }
    }
    const bool silent = run_->request || (run_->options.quiet && !ctest_must_fail_);
    finisher_.send({{ctest_must_fail_ ? "1" : "0", silent ? "" : summary_}});
  }

  Channel& warden_;
  Channel& front_;
  const StopSignals signals_;
  ProcessTree tree_;
  const ProcessToken ctest_;
  const Handle ctest_ended_;
  const fs::path draft_log_;
  bool ctest_finished_ = false;  ///< It ended by itself, without asking the run to finish
  const std::string run_id_ = new_run_id();
  const std::unique_ptr<PlannedRun> run_;
  const QueueLimits limits_;
  const LockFolder locks_ = open_lock_folder();
  LeaseTerms terms_;
  MissingPrograms missing_;
  const Listener listener_;
  Lessee lessee_;
  std::optional<Chronicle> chronicle_;
  std::optional<Dispatcher> dispatcher_;

  std::list<Channel> callers_;
  Channel finisher_;
  std::optional<event::Ending> ending_;
  std::string reason_;
  bool stopped_ = false;
  bool deaf_ = false;  ///< Taking calls is what failed, perhaps for want of descriptors
  std::string summary_;
  bool ctest_must_fail_ = false;
};

}  // namespace

int coordinator_main() {
  ignore_incidental_signals();
  raise_descriptor_limit();
  Channel warden = helper_channel();
  const auto order = warden.receive();
  if (!order) {
    return 0;
  }
  Channel front;
  std::optional<Coordinator> coordinator;
  try {
    if (const auto request = read_run_request()) {
      front = Channel::connect(request->address);
    }
    coordinator.emplace(warden, front, std::stoll(order->parts.at(0)), order->parts.at(1));
    coordinator->start();
  } catch (const std::exception& error) {
    const auto status = std::to_string(exit_status_for(error));
    front.send({{std::string(kRunResult), status, ""}});
    warden.send({{status, error.what()}});
    return 0;
  }
  coordinator->run();
  return 0;
}

}  // namespace interlock
