#include "cli/exec.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/exec_claims.hpp"
#include "cli/tree_choice.hpp"
#include "coordinator/executor.hpp"
#include "coordinator/outcome.hpp"
#include "coordinator/single_job.hpp"
#include "evidence/folder.hpp"
#include "lease/run_variable.hpp"
#include "model/job_items.hpp"
#include "model/settings.hpp"
#include "plan/sandbox_groups.hpp"
#include "platform/signals.hpp"
#include "supervise/guardian_pool.hpp"
#include "supervise/sandbox_paths.hpp"
#include "supervise/sandbox_pool.hpp"
#include "supervise/sweep.hpp"

namespace interlock {
namespace {

constexpr int kExitNotRunnable = 126;
constexpr int kExitNotFound = 127;

struct ExecOptions {
  std::string test_dir;
  std::string configuration;
  Strings resources;
  Strings shared;
  bool exclusive = false;
  std::optional<double> queue_timeout;
  IsolationChoice isolation;
  Strings command;
};

std::shared_ptr<const SandboxGroup> sandbox_group_for(const IsolationChoice& choice) {
  const auto [kinds, keep] = read_isolation(choice.read());
  if (!kinds || !kinds->any()) {
    return nullptr;
  }
  const std::string denial = why_no_sandbox(*kinds);
  if (!denial.empty()) {
    fmt::print(stderr, "interlock: {}\n", printable(turn_taking_text(denial)));
  }
  return std::make_shared<const SandboxGroup>(SandboxGroup{
      .kinds = *kinds, .keep = {keep.begin(), keep.end()}, .steps = {0}, .is_denied = !denial.empty()});
}

SingleJob plan_command(const ExecOptions& options, const std::string& program, ExecSite site) {
  const auto group = sandbox_group_for(options.isolation);
  auto claims = read_exec_claims(options.resources, options.shared, site, group.get());
  if (group && group->is_denied) {
    claims.push_back({{std::string(kSandboxTurn)}, ClaimOrigin::SandboxTurn});
  }
  claims.push_back({{std::string(kGate), !options.exclusive}, ClaimOrigin::Gate});
  return {fs::path(program).filename().string(), std::move(claims), std::move(site.resources),
          Leftovers::EndNow, group};
}

// A run of one job, without evidence. This process and its guardian each cover the other's death.
class Execution final : public Runner {
 public:
  Execution(const ExecOptions& options, const std::string& program)
      : request_{options.command, own_environment(), "", process_traits(), inherited_handles()},
        limits_(read_queue_limits(seconds_option("--queue-timeout", options.queue_timeout))),
        site_(read_exec_site(options.test_dir, options.configuration)),
        command_(plan_command(options, program, site_)) {
    request_.command[0] = program;
    const Resources& resources = command_.graph.resources;
    const JobItems expected(resources, stand_in_grants(command_.plan.steps[0], resources));
    for (const std::string& word : request_.command) {
      expected.check(word);
    }
  }

  ExitStatus run() {
    ignore_incidental_signals();
    executor_.emplace(
        command_.graph, command_.plan,
        EngineRules{.run_id = new_run_id(), .workspace = site_.workspace_identity, .limits = limits_},
        site_.workspace, token_of(own_process()));
    for (const std::string& warning : executor_->warnings()) {
      fmt::print(stderr, "interlock: {}\n", printable(warning));
    }
    executor_->attach(*this);
    guardians_.emplace(executor_->address(), executor_->ledger_mark());
    // Started now, so that it does not delay the hand-over.
    tree_.follow(process_named(guardians_->next_guardian()).value_or(0));
    executor_->feed(input::Launched{});
    while (guardians_->busy() || (!result_ && executor_->failure().empty())) {
      step();
    }
    guardians_.reset();
    if (lost_the_guardian_) {
      sweep(tree_);
    }
    executor_->leave();
    while (tree_.reap() && !tree_.main_status()) {
      wait_readable(tree_.handle(), kNever);
    }
    return exit_status();
  }

 private:
  void step() {
    Poller poller;
    poller.add(signals_.handle());
    guardians_->watch(poller);
    poller.wait(executor_->watch(poller) - steady_now());
    // The terminal's Ctrl-C reaches the command too, which may be one that carries on, such as a debugger.
    if (const auto received = signals_.take(); received && !(received->from_keyboard && guardians_->busy())) {
      executor_->feed(input::Closed{"it was interrupted"});
    }
    for (const GuardianNews& news : guardians_->read(poller)) {
      if (news.kind == GuardianNews::Kind::Ended) {
        attempt_ = news.report.result;
        if (news.report.miss == NetworkMiss::Outside) {
          fmt::print(stderr,
                     "interlock: the command failed after trying to reach outside its private network. "
                     "--isolate none would free it\n");
        }
        executor_->feed(outcome_of(news.job, news.report, {}));
      } else if (news.kind == GuardianNews::Kind::Cleared) {
        executor_->feed(input::Cleared{news.attempt});
      } else if (news.attempt != 0 || !result_) {
        lost_the_guardian_ = true;
        executor_->fail("the command's guardian process died");
      }
    }
    executor_->service(poller);
  }

  ExitStatus exit_status() const {
    if (!executor_->failure().empty()) {
      throw Error(executor_->failure());
    }
    if (result_->state == JobState::QueueTimeout) {
      fmt::print(stderr, "interlock: the command did not start: {}\n", printable(result_->reason));
      return {kExitQueueTimeout};
    }
    if (!why_not_isolated_.empty()) {
      throw Error(why_not_isolated_);
    }
    if (attempt_.end == AttemptEnd::NotStarted) {
      fmt::print(stderr, "interlock: the command could not be started: {}\n", attempt_.start_error);
      return {kExitNotRunnable};
    }
    return attempt_.end == AttemptEnd::Stopped ? ExitStatus{kExitCancelled} : attempt_.status;
  }

  ProcessToken next_supervisor() override { return guardians_->next_guardian(); }

  void isolate(SandboxId sandbox, const SandboxGroup& group) {
    request_.directory = fs::current_path().string();
    SandboxLayout layout;
    if (group.kinds.temp) {
      set_variable(request_.environment, "TMPDIR", "/tmp");
      keep_machine_paths(layout, executor_->address().folder);
      keep_path(layout, request_.directory);
      keep_path(layout, workspace_of(request_.directory));
      keep_program(layout, fs::absolute(request_.command[0]));
      if (item_lists_) {
        keep_path(layout, item_lists_->path());
      }
      keep_what_variables_name(layout, request_.environment);
      refuse_missing_paths(keep_declared_paths(layout, group), {group.keep.begin(), group.keep.end()});
    }
    request_.sandbox = sandboxes_.make(sandbox, group.kinds, std::move(layout));
  }

  void perform(const action::Start& start) override {
    JobItems items(command_.graph.resources, start.grants, {},
                   [this] { return (item_lists_ ? *item_lists_ : item_lists_.emplace()).path(); });
    items.fill_in_arguments(request_.command);
    items.set_variables(request_.environment);
    try {
      if (start.sandbox != 0) {
        isolate(start.sandbox, *command_.plan.steps[0].sandbox_group);
      }
    } catch (const std::runtime_error& error) {
      why_not_isolated_ = std::string("the command's sandbox could not be made: ") + error.what();
      executor_->feed(input::NotStarted{start.job, why_not_isolated_});
      return;
    }
    set_variable(request_.environment, kRunIdsVariable, run_ids_for_jobs(executor_->address().run));
    guardians_->start(start.job, start.attempt, {.sandbox_is_new = true}, std::move(request_));
  }

  void perform(const action::Stop& stop) override { guardians_->stop(stop.attempt, stop.interrupted); }
  void perform(const action::Answer& answer) override { result_ = answer.result; }
  void perform(const action::Record& /*record*/) override {}

  void perform(const action::Announce& announce) override {
    fmt::print(stderr, "interlock: the command {}\n", printable(announce.text));
  }

  Spawn request_;
  const QueueLimits limits_;
  const ExecSite site_;
  const SingleJob command_;
  const StopSignals signals_;
  ProcessTree tree_;
  std::optional<ScratchFolder> item_lists_;
  SandboxPool sandboxes_;
  std::optional<Executor> executor_;
  std::optional<GuardianPool> guardians_;

  std::optional<JobResult> result_;
  AttemptResult attempt_{.end = AttemptEnd::Stopped};
  bool lost_the_guardian_ = false;
  std::string why_not_isolated_;
};

int execute(const ExecOptions& options) {
  const auto& name = options.command.at(0);
  const auto program =
      fs::path(name).has_parent_path() ? std::optional(name) : find_on_path(name, BatchFiles::SuffixOptional);
  if (!program || !fs::exists(*program)) {
    fmt::print(stderr, "interlock: cannot find the program '{}'\n", printable(name));
    return kExitNotFound;
  }
  const ExitStatus status = Execution(options, *program).run();
  if (status.signal != 0) {
    die_by_signal(status.signal);
  }
  return status.code;
}

}  // namespace

Verb exec_verb() {
  auto options = std::make_shared<ExecOptions>();
  return {"exec", "Run any command under leases",
          "Examples:\n"
          "  interlock exec --resource host:gpu -- ./benchmark\n"
          "  interlock exec --test-dir build --resource host:port -- ./server\n"
          "  interlock exec --exclusive -- make profile\n"
          "  interlock exec --isolate network,temp -- ./integration-tests\n"
          "What the command leaves running is ended before its leases go. Exit status: the command's,\n"
          "75 if the wait expired, 2 for bad usage, 130 if cancelled.",
          options->isolation.options(
              {{"--resource", &options->resources, "CLAIM", "An exclusive or counted claim; repeatable"},
               {"--shared", &options->shared, "RESOURCE", "A shared claim; repeatable"},
               {"--test-dir", &options->test_dir, "DIR", "Take the pools that this build tree declares"},
               {"-C,--build-config", &options->configuration, "CONFIG",
                "That tree's configuration, for a multi-config generator"},
               {"--exclusive", &options->exclusive, "", "Run alone on the machine"},
               {"--queue-timeout", &options->queue_timeout, "SECONDS",
                "Give up waiting after this long; 0 never queues"},
               {"command",
                &options->command,
                "-- COMMAND...",
                "The command and its arguments, after --",
                {},
                true}}),
          [options] { return execute(*options); }};
}

}  // namespace interlock
