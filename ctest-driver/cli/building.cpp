#include "cli/building.hpp"

#include <fmt/core.h>

#include <set>

#include "catalog/catalog.hpp"
#include "catalog/code_model.hpp"
#include "process/capture.hpp"

namespace interlock {
namespace {

// Test discovery adds "<target>_NOT_BUILT" in place of a target's tests until it is built.
void add_placeholder_target(std::set<std::string>& targets, const std::string& test) {
  if (const auto mark = test.find("_NOT_BUILT"); mark != std::string::npos) {
    targets.insert(test.substr(0, mark));
  }
}

void build_targets(const TreeChoice& choice, const BuildTree& tree, std::set<std::string> targets) {
  const auto model = CodeModel::read(tree.top.build, choice.configuration);
  std::erase_if(targets, [&](const std::string& target) { return !model || !model->has_target(target); });
  if (targets.empty()) {
    return;
  }
  Strings command{tree.cmake, "--build", tree.top.build.string(), "--target"};
  command.insert(command.end(), targets.begin(), targets.end());
  if (!choice.configuration.empty()) {
    command.insert(command.end(), {"--config", choice.configuration});
  }
  if (choice.slots) {
    command.insert(command.end(), {"--parallel", std::to_string(*choice.slots)});
  }
  if (const auto status = run_in_foreground(command); status.code != 0 || status.signal != 0) {
    throw Error("the build failed, so no job was started");
  }
}

}  // namespace

bool ensure_code_model(const BuildTree& tree, const std::string& configuration) {
  if (CodeModel::read(tree.top.build, configuration) || !fs::exists(tree.top.build / "CMakeCache.txt")) {
    return false;
  }
  const auto query = tree.top.build / ".cmake/api/v1/query/client-interlock";
  fs::create_directories(query);
  write_file(query / "codemodel-v2", "");
  const auto configured = capture({tree.cmake, tree.top.build.string()}, own_environment());
  if (!configured.succeeded()) {
    throw Error(fmt::format("CMake cannot configure {} to list its targets:\n{}", tree.top.build.string(),
                            configured.errors));
  }
  return true;
}

void build_for(TreeChoice choice, const BuildTree& tree, Recording recording) {
  choice.configuration = recording.configuration;  // A preset may have set it
  if (ensure_code_model(tree, choice.configuration)) {
    recording = choice.record(tree);
  }
  std::set<std::string> undiscovered;
  for (const auto& test : recording.tests) {
    add_placeholder_target(undiscovered, test.name);
  }
  std::unique_ptr<PlannedRun> run;
  try {
    // Shards must agree on the tests, so all are discovered before the split.
    run = choice.shard.empty() || undiscovered.empty() ? choice.plan(tree, std::move(recording)) : nullptr;
  } catch (const UsageError&) {
    if (undiscovered.empty()) {
      throw;
    }
  }
  // What was named may be among the tests that are not known yet.
  if (!run) {
    build_targets(choice, tree, undiscovered);
    run = choice.plan(tree);
  }
  const auto needed = needed_targets(describe_run(*run, "")).names;
  std::set<std::string> targets(needed.begin(), needed.end());
  for (const Step& step : run->plan.steps) {
    add_placeholder_target(targets, step.job->name);
  }
  build_targets(choice, tree, std::move(targets));
}

}  // namespace interlock
