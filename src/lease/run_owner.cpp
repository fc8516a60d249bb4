#include "lease/run_owner.hpp"

#include "platform/file_owner.hpp"

namespace interlock {
namespace {

constexpr std::uintmax_t kLargestHead = 8192;

// In a worktree or a submodule, .git is a file that names the real folder.
fs::path git_folder_of(const fs::path& workspace) {
  constexpr std::string_view kPointer = "gitdir:";
  fs::path dot_git = workspace / ".git";
  const std::string text = fs::is_regular_file(dot_git) ? read_file(dot_git, kLargestHead) : "";
  return text.starts_with(kPointer) ? workspace / trim(text.substr(kPointer.size())) : dot_git;
}

RunOwner parse_head(const std::string& head) {
  constexpr std::string_view kBranch = "ref: refs/heads/";
  constexpr std::size_t kShortestCommit = 40;
  if (head.size() >= kShortestCommit && head.find_first_not_of("0123456789abcdef") == std::string::npos) {
    return {.detached_at = head};
  }
  const std::string branch = head.starts_with(kBranch) ? head.substr(kBranch.size()) : "";
  return {.branch = branch == ".invalid" ? "" : branch};  // With reftable, HEAD always has this name
}

}  // namespace

void record_git_head(const RunAddress& run, const fs::path& workspace) try {
  if (const auto head = git_folder_of(workspace) / "HEAD"; fs::is_regular_file(head)) {
    ensure_shared_file(run.git_head(), read_file(head, kLargestHead));
  }
} catch (const std::exception&) {
  // The run is shown without a branch.
}

RunOwner owner_of_run(const RunAddress& run) {
  RunOwner owner;
  try {
    if (fs::is_regular_file(fs::symlink_status(run.git_head()))) {
      owner = parse_head(trim(read_file(run.git_head(), kLargestHead)));
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the run has just ended
  }
  owner.user = owner_of_file(run.lock_file());
  return owner;
}

}  // namespace interlock
