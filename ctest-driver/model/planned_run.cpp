#include "model/planned_run.hpp"

#include <algorithm>
#include <future>
#include <unordered_set>

#include "base/environment.hpp"
#include "model/build_tree.hpp"
#include "model/gpus.hpp"
#include "model/named_items.hpp"
#include "model/settings.hpp"
#include "platform/files.hpp"
#include "supervise/sandbox_paths.hpp"
#include "supervise/sandbox_pool.hpp"

namespace interlock {
namespace {

std::optional<Indexes> requested_jobs(const Graph& graph, const std::optional<RunRequest>& request) {
  if (!is_narrowed(request)) {
    return std::nullopt;
  }
  const std::unordered_set<std::string_view> ids(request->jobs->begin(), request->jobs->end());
  Indexes jobs = all_indexes(graph.jobs.size());
  std::erase_if(jobs, [&](std::size_t job) { return !ids.contains(graph.jobs[job].id); });
  if (jobs.size() != ids.size()) {
    throw Error("the tree's tests changed between planning and running; some selected jobs are gone");
  }
  return jobs;
}

std::string why_not_isolated(const PlannedRun& run, Isolation kinds) {
  if (run.options.memory_check) {
    return "in a memory check CTest starts the tests itself.";
  }
  for (const fs::path& folder : {run.tree.top.source, run.tree.top.build}) {
    if (kinds.temp && is_temp_folder(folder)) {
      return folder.string() +
             " cannot be private, since it is the source or build folder. Use one beneath it.";
    }
  }
  return why_no_sandbox(kinds);
}

RunFacts facts_of(const PlannedRun& run, RunnerLevel runner_level) {
  IsolationDefaults isolation = read_isolation(run.request ? run.request->isolation : IsolationDefaults());
  std::ranges::copy(run.tree.isolate_keep, std::back_inserter(isolation.keep));
  return {.parallel = run.parallel() || run.level_is_hidden(),
          .may_be_serial = run.level_is_hidden(),
          .machine_jobs = run.tree.machine_jobs,
          .spec_comes_later = run.tree.spec_is_generated,
          .runner_checks_groups = run.tree.project_has_spec(),
          .listing_only = run.options.listing,
          .runs_natively = !run.options.listing && (run.options.memory_check || interlock_is_disabled()),
          .random_order = run.options.random_order,
          .runner_level = runner_level,
          .ignores_isolation = run.options.listing || interlock_is_disabled(),
          .isolation = std::move(isolation),
          .on_network_trial = run.request ? run.request->on_network_trial : std::set<std::string>(),
          .why_no_sandbox = [&run](Isolation kinds) { return why_not_isolated(run, kinds); }};
}

Plan plan_selection(PlannedRun& run, RunnerLevel runner_level) {
  size_gpus_for(run.tree, run.selection.selected, run.tree.may_ask_for_gpus && !run.options.listing);
  return make_plan(run.tree.graph, run.selection.selected, facts_of(run, runner_level));
}

TestTree tree_for(Recording recording, const fs::path& start, const CtestOptions& options,
                  const std::optional<RunRequest>& request) {
  const bool parallel =
      request ? request->slots > 1 : (options.parallel() || options.hidden()) && !options.listing;
  if (options.listing) {
    recording.spec_file.clear();  // The build may not have written it yet
  }
  const ClaimsUse asked = request ? request->claims : ClaimsUse::Full;
  return understand_recording(std::move(recording), start, options.spec_file, parallel,
                              options.listing || interlock_is_disabled() ? ClaimsUse::None : asked);
}

// What was worked out while a probe asked CTest for its settings.
struct HeadStart {
  std::optional<TestTree> tree;
  std::optional<JobSelection> selection;
  std::optional<std::string> commit;
};

// Whether there are two probes, and they can run side by side. A rerun's selection rewrites CTest's log of
// failures, and each probe puts a preset's log back. In a subfolder the level decides which tests are read.
bool may_select_ahead(const CtestOptions& options, const Recording& recording, const fs::path& start) {
  const auto is_start = [real = real_path(start)](const EnabledTree& tree) {
    return real_path(tree.build) == real;
  };
  return options.has_filters && !options.listing && !options.hidden() && !options.rerun_failed &&
         options.probe.log_of_preset.empty() && std::ranges::any_of(recording.trees, is_start);
}

HeadStart select_ahead(Recording recording, const fs::path& start, const CtestOptions& options,
                       const std::optional<RunRequest>& request) try {
  TestTree tree = tree_for(std::move(recording), start, options, request);
  JobSelection selection = select_jobs(tree, options, requested_jobs(tree.graph, request));
  std::string commit = commit_of(tree.workspace);
  return {std::move(tree), std::move(selection), std::move(commit)};
} catch (const std::exception&) {
  return {};  // If the settings do not mend it, it fails again once they are known
}

}  // namespace

PlannedRun::PlannedRun(TestTree test_tree, CtestOptions ctest_options, std::optional<RunRequest> run_request,
                       RunnerLevel runner_level, std::optional<JobSelection> selected)
    : tree(std::move(test_tree)),
      options(std::move(ctest_options)),
      request(std::move(run_request)),
      selection(selected ? std::move(*selected)
                         : select_jobs(tree, options, requested_jobs(tree.graph, request))),
      plan(plan_selection(*this, runner_level)) {
  if (!options.listing) {
    check_item_names(*this);
  }
}

std::unique_ptr<PlannedRun> plan_for_ctest(ProcessId ctest, const fs::path& recording_file,
                                           bool is_memory_check) {
  auto request = read_run_request();
  const fs::path start = fs::current_path();
  std::string text = read_file(recording_file);
  fs::remove(recording_file);
  auto recording = parse_recording(text, start);
  CtestCall call = CtestCall::of_process(ctest, start, recording.version);
  call.typed_in = request ? environment_value("PWD").value_or("") : "";

  CtestOptions options = read_without_asking(call);
  HeadStart ahead;
  if (may_select_ahead(options, recording, start)) {
    auto told = std::async(std::launch::async | std::launch::deferred, read_ctest_options, std::cref(call));
    const std::string likely_spec = call.arguments.last("--resource-spec-file").value_or("");
    options.spec_file = likely_spec;
    ahead = select_ahead(std::move(recording), start, options, request);
    options = told.get();
    if (options.hidden()) {
      ahead = {};
    } else if (start / options.spec_file != start / likely_spec) {
      ahead.tree.reset();  // The spec sizes resources, and has no say in the selection
    }
    recording = ahead.tree ? Recording() : parse_recording(text, start);
  } else {
    options = read_ctest_options(call);
  }
  options.memory_check = is_memory_check;
  std::string().swap(text);  // It is large

  auto tree = ahead.tree ? std::move(*ahead.tree) : tree_for(std::move(recording), start, options, request);
  const RunnerLevel known_level = options.slots == 1 ? RunnerLevel::Serial : RunnerLevel::Parallel;
  const RunnerLevel level = options.hidden() ? RunnerLevel::Hidden : known_level;
  auto run = std::make_unique<PlannedRun>(std::move(tree), std::move(options), std::move(request), level,
                                          std::move(ahead.selection));
  run->commit = std::move(ahead.commit);
  return run;
}

}  // namespace interlock
