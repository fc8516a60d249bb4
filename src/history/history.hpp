#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "evidence/run_record.hpp"
#include "plan/declarations.hpp"

/// What is remembered of a project's runs. It holds no argument, environment value or output.
namespace interlock {

struct PastRun {
  std::string id;
  Micros started_at = 0;
  std::string workspace;
  std::string build_dir;
  std::string configuration;
  std::string commit;

  /// It stands for the durations that 0.1.0 remembered, and counts as older than any real run.
  bool is_imported() const { return id.empty(); }
  bool operator==(const PastRun&) const = default;
};

constexpr Micros kLongestPastTime = 1000000 * kSecond;
constexpr std::uint16_t kMostPastAttempts = 9999;

/// How a job ended in one run.
struct PastResult {
  std::uint32_t run = 0;              ///< Index into History::runs
  JobState state = JobState::Passed;  ///< Passed, Failed, TimedOut, Skipped or Errored
  Micros time = 0;                    ///< Of its last attempt
  std::uint16_t passes = 0;           ///< Attempts that passed
  std::uint16_t failures = 0;         ///< Attempts that failed or timed out
  std::uint16_t program = 0;          ///< From its executable's digest, to tell a rebuilt one

  int attempts() const { return passes + failures + (state == JobState::Skipped ? 1 : 0); }
  bool operator==(const PastResult&) const = default;
};

/// Newest first.
using PastResults = std::vector<PastResult>;

struct History {
  std::vector<PastRun> runs;                ///< Newest first
  std::map<std::string, PastResults> jobs;  ///< By ID

  bool operator==(const History&) const = default;
};

struct HistoryBounds {
  std::size_t results_per_job = 30;
  std::size_t jobs = kMaxJobs;
  std::size_t bytes = std::size_t{16} << 20;  ///< Of its file
  Micros age = kSecond * 3600 * 24 * 90;      ///< Counted back from the latest run
};

/// A finished run. Jobs that reached no verdict of their own, such as blocked and cancelled ones, are left
/// out.
History history_of(const RunRecord& run);

/// The union of the parts, cut to the bounds. A result that several parts hold counts once. When room is
/// short, every job gets its latest result before any gets a second.
History combine_histories(std::vector<History> parts, Micros now, const HistoryBounds& bounds = {});

/// Leaves only the runs in this configuration, whose case does not matter.
void keep_configuration(History& history, std::string_view configuration);

}  // namespace interlock
