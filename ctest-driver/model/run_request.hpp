#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "evidence/run_plan.hpp"
#include "model/test_tree.hpp"

namespace interlock {

/// Names the file in which `interlock run` leaves its request for the hook.
constexpr const char* kRunRequestVariable = "INTERLOCK_RUN_REQUEST";

/// What `interlock run` asks for beyond ctest's own options.
struct RunRequest {
  std::string address;  ///< Where it listens for wait lines and the result
  std::string caller;   ///< Its process token
  int slots = 1;
  bool keep_order = false;      ///< ctest has spare slots, yet ordinary tests must start in serial order
  std::optional<Strings> jobs;  ///< The IDs to run, if not all
  std::optional<Micros> queue_timeout;
  std::optional<int> retries;
  bool fail_on_flaky = false;
  std::string evidence_dir;
  std::optional<Shard> shard;
  std::string footprints;  ///< If set, the jobs are watched, and this folder gets what they touch
  ClaimsUse claims = ClaimsUse::Full;
  IsolationDefaults isolation;
  std::set<std::string> on_network_trial;  ///< The IDs of jobs that `learn` tries in a private network
  /// The ID of the job that gets the terminal of `interlock debug`. Such a run leaves no record.
  std::optional<std::string> debug;
};

/// The file in `footprints` of a job's attempt, from 1.
inline fs::path footprint_file(const fs::path& footprints, std::size_t step, std::size_t attempt) {
  return footprints / (std::to_string(step) + "." + std::to_string(attempt));
}

void write_run_request(const RunRequest& request, const fs::path& file);
RunRequest read_run_request_file(const fs::path& file);

/// None under plain ctest.
std::optional<RunRequest> read_run_request();

/// Whether it names the jobs to run, as --id and --shard do.
inline bool is_narrowed(const std::optional<RunRequest>& request) {
  return request && request->jobs;
}

}  // namespace interlock
