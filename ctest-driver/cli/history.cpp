#include "cli/history.hpp"

#include <iostream>
#include <memory>

#include "cli/evidence_choice.hpp"
#include "cli/tree_choice.hpp"
#include "history/history_output.hpp"
#include "history/store.hpp"

namespace interlock {
namespace {

struct HistoryOptions {
  TreeChoice choice;
  std::string project;
  std::string job;
  bool json = false;
};

// Only the tree's test files know its PROJECT_ID.
std::string project_of_tree(const TreeChoice& choice) {
  const BuildTree tree = open_build_tree(choice.test_dir);
  return understand_recording(record_tests(tree, choice.configuration), tree.start, "", false,
                              ClaimsUse::None)
      .top.project;
}

int show_history(const HistoryOptions& options) {
  const auto project = options.project.empty() ? project_of_tree(options.choice) : options.project;
  auto [history, faults] = read_history(open_lock_folder(), project);
  for (const auto& fault : faults) {
    std::cerr << "interlock: some history is left out: " + printable(fault) + "\n";
  }
  if (!options.choice.configuration.empty()) {
    keep_configuration(history, options.choice.configuration);
  }
  if (options.job.empty()) {
    std::cout << (options.json ? rankings_json(history, project)
                               : rankings_text(history, project, wall_now()));
  } else {
    const auto id = find_past_job(history, project, options.job);
    std::cout << (options.json ? past_job_json(history, project, id)
                               : past_job_text(history, id, wall_now()));
  }
  flush_standard_output();
  return 0;
}

}  // namespace

Verb history_verb() {
  auto options = std::make_shared<HistoryOptions>();
  return {"history", "Show the flakiest, slowest and slowing jobs, or one job's past runs",
          "Examples:\n"
          "  interlock history --test-dir build        the project's jobs, over all of its checkouts\n"
          "  interlock history --test-dir build api    one job\n"
          "With -C, only the runs in that configuration count.",
          options->choice.tree_options(
              {{"job", &options->job, "JOB", "A job's name or ID"},
               {"--project", &options->project, "ID", "The project's name or PROJECT_ID, in place of a tree"},
               {"--json", &options->json, "", "Print the facts as JSON"}}),
          [options] { return show_history(*options); }};
}

}  // namespace interlock
