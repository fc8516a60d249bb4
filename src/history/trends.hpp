#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "history/history.hpp"

/// What a history says of its jobs. These are pure functions; docs/details/history.md has their rules.
namespace interlock {

/// How many of a job's latest passes make its usual time.
constexpr std::size_t kRecentPasses = 5;

/// The median of its latest passes. A service has none, since it lasts as long as its dependents.
std::optional<Micros> usual_time(std::string_view id, const PastResults& results);

/// The signs that a job's verdict depends on chance.
struct Flakiness {
  std::size_t passed_on_retry = 0;   ///< Runs in which it failed, and in the end passed
  std::size_t failed_on_repeat = 0;  ///< Runs in which it passed, and in the end failed
  std::size_t flips = 0;             ///< Changes of verdict between runs, with nothing seen to change

  /// About how often chance struck. It takes two flips to fail and recover.
  std::size_t times() const { return passed_on_retry + failed_on_repeat + flips / 2; }
};

/// Medians of a job's passes.
struct Slowdown {
  Micros earlier = 0;
  Micros recent = 0;
};

/// A build tree in which a job's latest verdicts are failures.
struct FailingStreak {
  std::uint32_t latest_run = 0;
  std::size_t runs = 0;
};

struct JobTrend {
  std::string id;
  std::size_t runs = 0;
  std::size_t passed = 0;
  std::size_t failed = 0;  ///< Or timed out
  std::optional<Micros> usual;
  Flakiness flakiness;
  std::optional<Slowdown> slowdown;
  std::vector<FailingStreak> failing;  ///< The latest first
};

JobTrend trend_of(const History& history, const std::string& id);

/// In each list, the worst comes first.
struct Rankings {
  std::vector<JobTrend> flakiest;
  std::vector<JobTrend> slowest;
  std::vector<JobTrend> slowing;
};

Rankings rank_jobs(const History& history);

}  // namespace interlock
