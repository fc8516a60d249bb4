#include "cli/run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/attachment.hpp"
#include "cli/building.hpp"
#include "cli/display_console.hpp"
#include "cli/drive_ctest.hpp"
#include "cli/job_array.hpp"
#include "cli/next_commands.hpp"
#include "cli/plan.hpp"
#include "cli/slurm_run.hpp"
#include "evidence/folder.hpp"
#include "model/failure_log.hpp"
#include "model/settings.hpp"

namespace interlock {
namespace {

// How many jobs can wait in CTest's slots before one keeps another from starting.
constexpr int kSpareSlots = 128;
// CTest's checks on a chain of DEPENDS grow with the square of its length.
constexpr std::ptrdiff_t kLongestChain = 2000;

struct RunOptions {
  TreeChoice choice;
  std::optional<double> timeout;
  std::optional<double> queue_timeout;
  std::optional<int> retries;
  std::string evidence_dir;
  Strings slurm_options;
  bool fail_fast = false;
  bool fail_on_flaky = false;
  bool build = false;
  bool ctest_output = false;
  bool dry_run = false;
  bool json = false;
};

void check_run_options(const RunOptions& options, const CtestArguments& given) {
  if (options.retries && (*options.retries < 0 || *options.retries > kMaxRetries)) {
    throw UsageError(
        fmt::format("--retries takes a number from 0 to {}, not {}", kMaxRetries, *options.retries));
  }
  if (options.json && !options.dry_run) {
    throw UsageError("--json goes with --dry-run; a real run's results are in its run.json");
  }
  refuse_bypassing_options(given);
}

bool ctest_starts_the_tests(const PlannedRun& run) {
  return interlock_is_disabled() || run.options.memory_check;
}

void check_slurm_use(const RunOptions& options, const CtestArguments& given, const PlannedRun& run) {
  if (!options.choice.slurm_tasks) {
    if (!options.slurm_options.empty()) {
      throw UsageError("--slurm-arg goes with --slurm");
    }
    return;
  }
  if (ctest_starts_the_tests(run)) {
    throw UsageError("--slurm goes with neither a memory check nor INTERLOCK_DISABLE");
  }
  if (given.has("--output-junit")) {
    throw UsageError("with --slurm every task would overwrite --output-junit; use the evidence's junit.xml");
  }
  if (!options.dry_run) {
    check_slurm_options(options.slurm_options);
  }
}

// With one slot, tests that declare nothing keep CTest's serial order, on which they may rely.
int slots_for_ctest(const PlannedRun& run, RunRequest& request) {
  // CTest hands out processors, and looks at the load, as it starts a launcher. A job must then not wait for
  // a slot.
  const auto has_affinity = [&](const Step& step) { return run.test_of(step).flag("PROCESSOR_AFFINITY"); };
  if (run.options.has_test_load || std::ranges::any_of(run.plan.steps, has_affinity)) {
    return request.slots;
  }
  const auto ungoverned = std::ranges::count_if(run.plan.steps, [](const Step& step) {
    return !step.job->is_declared() && !step.job->policy().governs;
  });
  if (request.slots == 1 && (ungoverned == std::ssize(run.plan.steps) || ungoverned > kLongestChain)) {
    return 1;
  }
  request.keep_order = request.slots == 1;
  return request.slots + kSpareSlots;
}

// The display has nothing to show of a listing, a memory check or a dashboard's other steps.
std::unique_ptr<Console> console_for(const RunOptions& options, const PlannedRun& run, bool leased) {
  const CtestOptions& asked = run.options;
  if (options.ctest_output || !leased || asked.verbose || asked.quiet || asked.dashboard) {
    return std::make_unique<CtestConsole>();
  }
  NextCommands commands = next_commands(options.choice, run.tree, options.evidence_dir);
  if (options.timeout) {
    commands.run.insert(commands.run.end(), {"--timeout", fmt::format("{}", *options.timeout)});
  }
  if (options.retries) {
    commands.run.insert(commands.run.end(), {"--retries", std::to_string(*options.retries)});
  }
  if (options.fail_on_flaky) {
    commands.run.emplace_back("--fail-on-flaky");
  }
  if (options.build) {
    commands.run.emplace_back("--build");
  }
  return std::make_unique<DisplayConsole>(
      Display::Options{.commands = std::move(commands), .output_on_failure = asked.output_on_failure});
}

int run_jobs(const RunOptions& options) {
  TreeChoice choice = options.choice;
  choice.shows_plan = options.dry_run;
  const bool builds = options.build && !options.dry_run;
  const BuildTree tree = builds ? open_regenerated_tree(choice.test_dir) : open_build_tree(choice.test_dir);
  Recording recording = choice.record(tree);
  const CtestArguments given(choice.ctest_arguments, recording.version);
  check_run_options(options, given);
  const auto timeout = seconds_option("--timeout", options.timeout);
  const auto queue_timeout = seconds_option("--queue-timeout", options.queue_timeout);
  if (builds) {
    build_for(choice, tree, std::move(recording));
    recording = choice.record(tree);
  }
  auto run = choice.plan(tree, std::move(recording));
  check_slurm_use(options, given, *run);
  run->request->queue_timeout = queue_timeout;
  run->request->retries = options.retries;
  if (options.dry_run) {
    run->options.timeout = timeout.value_or(0) > 0 ? *timeout : run->options.timeout;
    print_plan(*run, options.json);
    return 0;
  }
  if (choice.rerun_failed && choice.shard.empty() && run->plan.steps.empty()) {
    fmt::print("interlock: nothing failed that has not passed since\n");
    return 0;
  }
  RunRequest request = *run->request;
  request.fail_on_flaky = options.fail_on_flaky;
  request.evidence_dir = options.evidence_dir.empty() ? "" : fs::absolute(options.evidence_dir).string();
  const bool native = !choice.slurm_tasks && (run->options.listing || ctest_starts_the_tests(*run));
  if (!native) {
    refuse_used_folder(request.evidence_dir);  // The hook would refuse it too, but with CMake's call stack
  }
  Strings arguments{"-j", std::to_string(native ? request.slots : slots_for_ctest(*run, request))};
  if (timeout) {
    arguments.insert(arguments.end(),
                     {"--timeout", fmt::format("{:.6f}", static_cast<double>(*timeout) / kSecond)});
  }
  if (options.fail_fast) {
    arguments.emplace_back("--stop-on-failure");
  }
  arguments = choice.ctest_options(std::move(arguments));
  if (choice.slurm_tasks && !run->options.hidden()) {
    request.jobs.emplace();
  }
  const bool keeps_numbers = keep_test_numbers(*run, request, arguments);
  const Attachment attachment(tree);
  int status = 0;
  if (choice.slurm_tasks) {
    status = run_on_slurm(tree, *run,
                          {choice.split(run->tree.graph, run->selection.selected, *choice.slurm_tasks),
                           request, arguments, options.slurm_options});
  } else {
    const bool leased = !native && !run->options.lacks_test_step;
    const auto console = console_for(options, *run, leased);
    run.reset();
    status = drive_ctest(tree, arguments, request, leased, *console).status;
  }
  // Slurm's tasks overwrite each other's log, and with hidden options the numbers are not those of a whole
  // run. Without a log, ctest --rerun-failed runs every test.
  if (status != 0 && (choice.slurm_tasks || !keeps_numbers)) {
    remove_failure_logs(tree.start);
  }
  return status;
}

}  // namespace

int run_slurm_task(const Strings& arguments) {
  const RunRequest request = request_for_slurm_task(arguments.at(0));
  const BuildTree tree = open_build_tree(arguments.at(1));
  attach(tree);  // It may have been generated again while the task was pending
  CtestConsole console;
  return drive_ctest(tree, {arguments.begin() + 2, arguments.end()}, request, true, console).status;
}

Verb run_verb() {
  auto options = std::make_shared<RunOptions>();
  return {"run", "Run a build tree's jobs through CTest, under leases",
          "Examples:\n"
          "  interlock run --test-dir build --jobs 8\n"
          "  interlock run --test-dir build --build -R '^api' -LE slow\n"
          "  interlock run --test-dir build --slurm 8 --slurm-arg=--partition=gpu\n"
          "The tree need not enable Interlock. Exit status: 0 if every job passed or was skipped,\n"
          "2 for bad usage or a bad plan, 130 if cancelled, otherwise 1.",
          options->choice.selecting_options(
              {{"--timeout", &options->timeout, "SECONDS",
                "End a job that has no TIMEOUT of its own after this long"},
               {"--queue-timeout", &options->queue_timeout, "SECONDS",
                "Give up waiting for leases after this long; 0 never queues"},
               {"--fail-fast", &options->fail_fast, "", "Start nothing more after the first failure"},
               {"--retries", &options->retries, "N",
                "Try a failed job up to N more times, unless it has its own RETRIES"},
               {"--fail-on-flaky", &options->fail_on_flaky, "",
                "Fail the run if a job passed only on a later attempt"},
               {"--evidence-dir", &options->evidence_dir, "DIR", "A new or empty folder for the evidence"},
               {"--slurm", &options->choice.slurm_tasks, "N",
                "Run N shards as one Slurm job array, and merge them"},
               {"--slurm-arg", &options->slurm_options, "OPTION",
                "An option for sbatch, such as --time=30; repeatable"},
               {"--build", &options->build, "", "First build the targets that the selected jobs run"},
               {"--ctest-output", &options->ctest_output, "", "Show CTest's output in place of the display"},
               {"--dry-run", &options->dry_run, "", "Print the plan and start nothing"},
               {"--json", &options->json, "", "With --dry-run, print the plan as JSON"},
               {"ctest-options", &options->choice.ctest_arguments, "--",
                "Select jobs with --id, and put ctest's options after '--'"}}),
          [options] { return run_jobs(*options); }};
}

}  // namespace interlock
