#include "coordinator/job_sandboxes.hpp"

#include "model/program_lookup.hpp"
#include "supervise/sandbox_paths.hpp"

namespace interlock {
namespace {

Strings variables_set_by(const RecordedTest& test) {
  constexpr std::string_view kSets = "=set:";
  Strings variables = test.all("ENVIRONMENT");
  for (std::string change : test.all("ENVIRONMENT_MODIFICATION")) {
    if (const auto at = change.find(kSets); at != std::string::npos && at == change.find('=')) {
      variables.push_back(change.replace(at, kSets.size(), "="));
    }
  }
  return variables;
}

}  // namespace

// Nothing can be added to a sandbox later, so it gets what any job of the group needs.
SandboxLayout JobSandboxes::layout_of_group(const SandboxGroup& group) {
  const TestTree& tree = run_.tree;
  if (!layout_of_run_) {
    keep_machine_paths(layout_of_run_.emplace(), lock_folder_);
    for (const fs::path& folder : {tree.workspace, tree.top.source, tree.top.build, tree.start, evidence_}) {
      keep_path(*layout_of_run_, folder);
    }
  }
  SandboxLayout layout = *layout_of_run_;
  for (const std::size_t at : group.steps) {
    const Step& step = run_.plan.steps[at];
    const RecordedTest& test = run_.test_of(step);
    const Policy& policy = step.job->policy();
    const fs::path directory = tree.directory_of(step.index_in_graph);
    make_folder(layout, directory);
    keep_path(layout, test.folder);
    if (const auto program = find_test_program(test.command[0], directory, tree.configuration)) {
      keep_program(layout, directory / *program);
    }
    if (!policy.ready_command.empty()) {
      keep_program(layout, policy.ready_command[0]);
    }
    for (const std::string& output : policy.outputs) {
      keep_folder_of(layout, output);
    }
    keep_what_variables_name(layout, variables_set_by(test));
    keep_what_variables_name(layout, policy.environment);
  }
  return layout;
}

SandboxLayout JobSandboxes::layout_for(SandboxId sandbox, const SandboxGroup& group, const Spawn& first_job) {
  if (!group.kinds.temp) {
    return {};
  }
  if (group.steps.size() > 1 && !layouts_.contains(group.number)) {
    layouts_[group.number] = layout_of_group(group);
  }
  SandboxLayout layout = group.steps.size() > 1 ? layouts_[group.number] : layout_of_group(group);
  keep_what_variables_name(layout, first_job.environment);
  missing_[sandbox] = keep_declared_paths(layout, group);
  return layout;
}

void JobSandboxes::isolate(const action::Start& start, JobStart& job) try {
  if (start.sandbox == 0) {
    return;
  }
  const Step& step = run_.plan.steps[start.job];
  job.request.sandbox = pool_.find(start.sandbox);
  if (!job.request.sandbox) {
    job.request.sandbox = pool_.make(start.sandbox, step.isolation(),
                                     layout_for(start.sandbox, *step.sandbox_group, job.request));
    job.order.sandbox_is_new = true;
  }
  refuse_missing_paths(missing_[start.sandbox], run_.plan.isolate_keep);
  refuse_missing_paths(missing_[start.sandbox], step.job->policy().isolate_keep);
  job.order.reports_misses_of_a_pass = run_.request && run_.request->on_network_trial.contains(step.job->id);
  job.event.sandbox = start.sandbox;
} catch (const std::runtime_error& error) {
  throw Error(std::string("its sandbox could not be made: ") + error.what());
}

void JobSandboxes::remove(SandboxId sandbox) {
  pool_.remove(sandbox);
  missing_.erase(sandbox);
}

bool JobSandboxes::holds_files(SandboxId sandbox) const try {
  const auto found = pool_.find(sandbox);
  return !found || found->holds_files();
} catch (const std::system_error&) {
  return true;
}

}  // namespace interlock
