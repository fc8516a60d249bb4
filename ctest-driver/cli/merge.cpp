#include "cli/merge.hpp"

#include <iostream>
#include <memory>

#include "cli/evidence_choice.hpp"
#include "evidence/folder.hpp"
#include "evidence/summary.hpp"
#include "report/github_summary.hpp"
#include "report/merge.hpp"

namespace interlock {
namespace {

struct MergeOptions {
  Strings folders;
  std::string into;
  bool json = false;
};

int merge(const MergeOptions& options) {
  const auto run = merge_evidence({options.folders.begin(), options.folders.end()}, options.into);
  std::cout << (options.json ? read_file(fs::path(options.into) / kRunFile)
                             : closing_summary(run, options.into));
  flush_standard_output();
  std::cerr << offer_github_summary(run);
  return exit_status(run);
}

}  // namespace

Verb merge_verb() {
  auto options = std::make_shared<MergeOptions>();
  return {"merge",
          "Make one report from shards or reruns",
          "Example:\n"
          "  interlock merge shard-1 shard-2 rerun --evidence-dir merged\n"
          "Give every shard of a split once. One that is missing counts as lost, and fails the run.\n"
          "A later rerun's outcome replaces an earlier one.\n"
          "Exit status: as the whole run's would have been, or 2 for a repeated or foreign shard.",
          {{"evidence", &options->folders, "DIR", "Evidence folders of runs that have ended", {}, true},
           {"--evidence-dir", &options->into, "DIR", "A new or empty folder for the result", {}, true},
           {"--json", &options->json, "", "Print the merged run.json"}},
          [options] { return merge(*options); }};
}

}  // namespace interlock
