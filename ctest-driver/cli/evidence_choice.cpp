#include "cli/evidence_choice.hpp"

#include <iostream>

#include "base/error.hpp"
#include "evidence/folder.hpp"
#include "model/build_tree.hpp"

namespace interlock {
namespace {

// A run that starts in a subfolder leaves its evidence at the top of the build tree.
fs::path evidence_home(const fs::path& folder) {
  const bool may_be_below = fs::exists(folder / "CTestTestfile.cmake") &&
                            !fs::exists(folder / "CMakeCache.txt") &&
                            !fs::exists(folder / "Testing/Interlock");
  return may_be_below ? open_build_tree(folder).top.build : folder;
}

}  // namespace

std::vector<Option> EvidenceChoice::options(const std::vector<Option>& more) {
  std::vector<Option> all{
      {"--evidence-dir", &evidence_dir, "DIR", "A run's evidence folder"},
      {"--test-dir", &test_dir, "DIR", "A build tree, for its latest run (default: the current folder)"}};
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

fs::path EvidenceChoice::folder() const {
  if (!evidence_dir.empty() && !test_dir.empty()) {
    throw UsageError("give --evidence-dir or --test-dir, not both");
  }
  auto chosen =
      evidence_dir.empty()
          ? latest_evidence(evidence_home(test_dir.empty() ? fs::current_path() : fs::path(test_dir)))
          : fs::path(evidence_dir);
  require_evidence(chosen);
  return chosen;
}

void flush_standard_output() {
  if (!std::cout.flush()) {
    throw Error("cannot write to standard output");
  }
}

}  // namespace interlock
