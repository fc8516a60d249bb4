#include "model/failure_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/interprocess/sync/file_lock.hpp>
#include <thread>

#include "base/json.hpp"
#include "evidence/folder.hpp"
#include "platform/files.hpp"

namespace interlock {
namespace {

constexpr const char* kMemoryFile = "Testing/Temporary/InterlockFailures.json";
constexpr const char* kMemoryLock = "Testing/Temporary/InterlockFailures.lock";

struct FailureMemory {
  std::set<std::string> failed;
  std::set<std::string> runs;  ///< Those that it has taken in, as long as the tree has their evidence

  void take_in(const RunRecord& run) {
    for (std::size_t at = 0; at < run.jobs.size(); ++at) {
      const JobRecord& job = run.jobs[at];
      if (run.reports(at) && (!is_green(job.state) || (job.flaky && run.plan.fail_on_flaky))) {
        failed.insert(run.plan.jobs[at].id);
      } else if (job.state == JobState::Passed) {
        failed.erase(run.plan.jobs[at].id);
      }
    }
  }
};

// If it is missing or damaged, the evidence that is left has to do.
FailureMemory read_memory(const fs::path& build) try {
  const Json stored = read_json(build / kMemoryFile);
  return {stored.at("failed").get<std::set<std::string>>(), stored.at("runs").get<std::set<std::string>>()};
} catch (const std::exception&) {
  return {};
}

// A run that was killed, or merged from Slurm's tasks, has not added itself. Returns the runs that are
// too damaged to read.
Strings catch_up(FailureMemory& memory, const fs::path& build, const std::string& own_run = {}) {
  Strings damaged;
  const auto known = std::exchange(memory.runs, {});
  for (const EndedRun& run : ended_runs(build)) {
    try {
      if (!known.contains(run.id) && run.id != own_run) {
        memory.take_in(read_run(run.folder));
      }
    } catch (const std::exception& error) {
      damaged.emplace_back(error.what());
    }
    memory.runs.insert(run.id);
  }
  return damaged;
}

// Runs of one tree may end together. One that is stopped while it has the lock must not hold up the others.
std::optional<boost::interprocess::file_lock> lock_memory(const fs::path& build) try {
  create_new_file(build / kMemoryLock);
  boost::interprocess::file_lock lock((build / kMemoryLock).string().c_str());
  for (const Micros until = steady_now() + 2 * kSecond; !lock.try_lock() && steady_now() < until;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return lock;
} catch (const boost::interprocess::interprocess_exception&) {
  return std::nullopt;  // The file system has no locks
}

// A run in a subfolder sees only some jobs, and a target that is not built has a placeholder for its tests.
void forget_removed_jobs(FailureMemory& memory, const TestTree& tree) {
  const auto is_placeholder = [](const Job& job) { return job.name.find("_NOT_BUILT") != std::string::npos; };
  if (memory.failed.empty() || !fs::equivalent(tree.start, tree.build_folder()) ||
      std::ranges::any_of(tree.graph.jobs, is_placeholder)) {
    return;
  }
  auto failed = std::exchange(memory.failed, {});
  for (const Job& job : tree.graph.jobs) {
    memory.failed.insert(failed.extract(job.id));
  }
}

// The folder of --evidence-dir may have been moved away since.
fs::path latest_run_if_any(const fs::path& build, const FailureMemory& memory) try {
  return latest_evidence(build);
} catch (const UsageError&) {
  if (memory.runs.empty()) {
    throw;
  }
  return {};
}

}  // namespace

std::set<std::string> remembered_failures(const fs::path& build) {
  FailureMemory memory = read_memory(build);
  if (const auto latest = latest_run_if_any(build, memory); !latest.empty() && is_live(latest)) {
    throw UsageError(fmt::format("--rerun-failed: the latest run, in {}, has not finished", latest.string()));
  }
  for (const auto& problem : catch_up(memory, build)) {
    fmt::print(stderr, "interlock: --rerun-failed passes over a run: {}\n", printable(problem));
  }
  return std::move(memory.failed);
}

void remember_failures(const PlannedRun& run, const RunRecord& record) try {
  if (run.is_for_debugging()) {
    return;
  }
  const fs::path& build = run.tree.build_folder();
  fs::create_directories((build / kMemoryFile).parent_path());
  const auto lock = lock_memory(build);
  FailureMemory memory = read_memory(build);
  catch_up(memory, build, record.plan.run_id);
  // What fails in a trial of `learn` only shows that it needs the machine's network.
  if (!run.request || run.request->on_network_trial.empty()) {
    memory.take_in(record);
  }
  forget_removed_jobs(memory, run.tree);
  write_file(build / kMemoryFile, dump_json({{"failed", memory.failed}, {"runs", memory.runs}}));
} catch (const std::exception&) {
  // The next reader takes this run in from its evidence.
}

}  // namespace interlock
