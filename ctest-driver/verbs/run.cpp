#include "verbs/run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "run/settings.hpp"
#include "verbs/building.hpp"
#include "verbs/drive_ctest.hpp"
#include "verbs/plan.hpp"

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
  bool fail_fast = false;
  bool fail_on_flaky = false;
  bool build = false;
  bool dry_run = false;
  bool json = false;
};

void check_run_options(const RunOptions& options, const BuildTree& tree) {
  if (options.retries && (*options.retries < 0 || *options.retries > kMaxRetries)) {
    throw UsageError(
        fmt::format("--retries takes a number from 0 to {}, not {}", kMaxRetries, *options.retries));
  }
  if (options.json && !options.dry_run) {
    throw UsageError("--json goes with --dry-run; a real run's results are in its run.json");
  }
  for (const auto& word : options.choice.ctest_arguments) {
    const auto name = word.substr(0, word.find('='));
    if (word == "--") {
      break;
    }
    if (name.starts_with("-j") || name == "--parallel" || name == "--test-dir" || name == "-C" ||
        name == "--build-config") {
      throw UsageError(fmt::format("give {} before '--', as --jobs, --test-dir or -C", name));
    }
    if (name == "-S" || name == "-SP" || name.starts_with("--script") ||
        (name == "--preset" && !tree.enabled)) {
      throw UsageError(fmt::format(
          "{} could take ctest past Interlock. Turn Interlock on in the tree and use plain ctest", name));
    }
  }
}

bool runs_natively(const RunOptions& options, const PlannedRun& run) {
  return interlock_is_disabled() || run.options.listing ||
         std::ranges::any_of(options.choice.ctest_arguments, [](const std::string& word) {
           return lower_case(word).ends_with("memcheck") || word.ends_with("MemoryCheck");
         });
}

// With one slot, tests that declare nothing keep CTest's serial order, on which they may rely.
int slots_for_ctest(const PlannedRun& run, RunRequest& request) {
  const auto ungoverned = std::ranges::count_if(run.plan.steps, [](const Step& step) {
    return !step.job->is_declared() && !step.job->policy().governs;
  });
  if (request.slots == 1 && (ungoverned == std::ssize(run.plan.steps) || ungoverned > kLongestChain)) {
    return 1;
  }
  request.keep_order = request.slots == 1;
  return request.slots + kSpareSlots;
}

int run_jobs(const RunOptions& options) {
  const TreeChoice& choice = options.choice;
  const BuildTree tree = open_build_tree(choice.test_dir);
  check_run_options(options, tree);
  const auto timeout = seconds_option("--timeout", options.timeout);
  const auto queue_timeout = seconds_option("--queue-timeout", options.queue_timeout);
  if (options.build && !options.dry_run) {
    build_for(choice, tree);
  }
  auto run = choice.plan(tree);
  run->request->queue_timeout = queue_timeout;
  run->request->retries = options.retries;
  if (options.dry_run) {
    run->options.timeout = timeout ? timeout : run->options.timeout;
    print_plan(*run, options.json);
    return 0;
  }
  if (choice.rerun_failed && choice.shard.empty() && run->plan.steps.empty()) {
    fmt::print("interlock: nothing failed in the latest run\n");
    return 0;
  }
  RunRequest request = *run->request;
  request.fail_on_flaky = options.fail_on_flaky;
  request.evidence_dir = options.evidence_dir.empty() ? "" : fs::absolute(options.evidence_dir).string();
  const bool native = runs_natively(options, *run);
  Strings arguments{"-j", std::to_string(native ? request.slots : slots_for_ctest(*run, request))};
  run.reset();
  if (!choice.configuration.empty()) {
    arguments.insert(arguments.end(), {"-C", choice.configuration});
  }
  if (timeout) {
    arguments.insert(arguments.end(),
                     {"--timeout", fmt::format("{:.6f}", static_cast<double>(*timeout) / kSecond)});
  }
  if (options.fail_fast) {
    arguments.emplace_back("--stop-on-failure");
  }
  arguments.insert(arguments.end(), choice.ctest_arguments.begin(), choice.ctest_arguments.end());
  return drive_ctest(tree, arguments, request, !native);
}

}  // namespace

Verb run_verb() {
  auto options = std::make_shared<RunOptions>();
  return {"run", "Run a build tree's jobs through CTest, under leases",
          "Examples:\n"
          "  interlock run --test-dir build --jobs 8\n"
          "  interlock run --test-dir build --id api --build -- --output-on-failure\n"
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
               {"--build", &options->build, "", "First build the targets that the selected jobs run"},
               {"--dry-run", &options->dry_run, "", "Print the plan and start nothing"},
               {"--json", &options->json, "", "With --dry-run, print the plan as JSON"},
               {"ctest-options", &options->choice.ctest_arguments, "--",
                "Options for ctest. They must follow --"}}),
          [options] { return run_jobs(*options); }};
}

}  // namespace interlock
