#include "model/planned_run.hpp"

#include <unordered_set>

#include "base/environment.hpp"
#include "model/settings.hpp"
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
          .runner_level = runner_level,
          .ignores_isolation = run.options.listing || interlock_is_disabled(),
          .isolation = std::move(isolation),
          .on_network_trial = run.request ? run.request->on_network_trial : std::set<std::string>(),
          .why_no_sandbox = [&run](Isolation kinds) { return why_not_isolated(run, kinds); }};
}

}  // namespace

PlannedRun::PlannedRun(TestTree test_tree, CtestOptions ctest_options, std::optional<RunRequest> run_request,
                       RunnerLevel runner_level)
    : tree(std::move(test_tree)),
      options(std::move(ctest_options)),
      request(std::move(run_request)),
      selection(select_jobs(tree, options, requested_jobs(tree.graph, request))),
      plan(make_plan(tree.graph, selection.selected, facts_of(*this, runner_level))) {}

std::unique_ptr<PlannedRun> plan_for_ctest(ProcessId ctest, const fs::path& recording_file,
                                           bool is_memory_check) {
  auto request = read_run_request();
  const fs::path start = fs::current_path();
  auto recording = parse_recording(read_file(recording_file), start);
  fs::remove(recording_file);
  CtestCall call = CtestCall::of_process(ctest, start, recording.version);
  call.typed_in = request ? environment_value("PWD").value_or("") : "";
  auto options = read_ctest_options(call);
  options.memory_check = is_memory_check;
  const bool parallel =
      request ? request->slots > 1 : (options.parallel() || options.hidden()) && !options.listing;
  if (options.listing) {
    recording.spec_file.clear();  // The build may not have written it yet
  }
  const ClaimsUse asked = request ? request->claims : ClaimsUse::Full;
  auto tree = understand_recording(std::move(recording), start, options.spec_file, parallel,
                                   options.listing || interlock_is_disabled() ? ClaimsUse::None : asked);
  const RunnerLevel known_level = options.slots == 1 ? RunnerLevel::Serial : RunnerLevel::Parallel;
  const RunnerLevel level = options.hidden() ? RunnerLevel::Hidden : known_level;
  return std::make_unique<PlannedRun>(std::move(tree), std::move(options), std::move(request), level);
}

}  // namespace interlock
