#include "history/trends.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <span>
#include <tuple>

namespace interlock {
namespace {

constexpr std::size_t kFewestComparedPasses = 3;
constexpr Micros kLeastSlowdown = 100 * kMillisecond;
constexpr Micros kLeastSlowdownPercent = 30;

bool is_service_id(std::string_view id) {
  return id.starts_with("service:");
}

bool is_pass_or_failure(const PastResult& result) {
  return result.state == JobState::Passed || is_failure(result.state);
}

// Some passes' times, of which there must be one.
class Spread {
 public:
  explicit Spread(std::span<const PastResult> passes) {
    times_.reserve(passes.size());
    std::ranges::transform(passes, std::back_inserter(times_), &PastResult::time);
    std::ranges::sort(times_);
  }

  Micros median() const { return (times_[(times_.size() - 1) / 2] + times_[times_.size() / 2]) / 2; }
  Micros lower_quartile() const { return times_[(times_.size() - 1) / 4]; }
  Micros upper_quartile() const { return times_[times_.size() - 1 - (times_.size() - 1) / 4]; }

 private:
  std::vector<Micros> times_;
};

Flakiness flakiness_of(const History& history, const PastResults& results) {
  struct Series {
    bool passed = false;
    std::size_t flips = 0;
  };
  using Circumstances = std::tuple<std::string_view, std::string_view, std::string_view, std::uint16_t>;
  std::map<Circumstances, Series> alike;
  Flakiness flakiness;
  for (const PastResult& result : results) {
    const bool passed = result.state == JobState::Passed;
    if (result.passes > 0 && result.failures > 0) {
      ++(passed ? flakiness.passed_on_retry : flakiness.failed_on_repeat);
    } else if (is_pass_or_failure(result)) {
      const PastRun& run = history.runs[result.run];
      const Circumstances circumstances{run.build_dir, run.configuration, run.commit, result.program};
      Series& series = alike.try_emplace(circumstances, Series{passed}).first->second;
      series.flips += series.passed == passed ? 0 : 1;
      series.passed = passed;
    }
  }
  // One flip is what breaking or mending a script looks like.
  for (const auto& [circumstances, series] : alike) {
    flakiness.flips += series.flips > 1 ? series.flips : 0;
  }
  return flakiness;
}

// Those in the latest pass's configuration. If the recent ones are all from one build tree, only that tree's:
// it may just be a slower kind of build.
PastResults comparable_passes(const History& history, PastResults passes) {
  std::erase_if(passes, [](const PastResult& result) { return result.state != JobState::Passed; });
  if (passes.empty()) {
    return {};
  }
  const PastRun& latest = history.runs[passes.front().run];
  const auto in_other_tree = [&](const PastResult& pass) {
    return history.runs[pass.run].build_dir != latest.build_dir;
  };
  std::erase_if(passes, [&](const PastResult& pass) {
    return history.runs[pass.run].configuration != latest.configuration;
  });
  const auto newest = std::span(passes).first(std::min(kFewestComparedPasses, passes.size()));
  if (std::ranges::none_of(newest, in_other_tree)) {
    std::erase_if(passes, in_other_tree);
  }
  return passes;
}

std::optional<Slowdown> slowdown_of(std::span<const PastResult> passes) {
  const std::size_t count = std::min(kRecentPasses, passes.size() / 2);
  if (count < kFewestComparedPasses) {
    return std::nullopt;
  }
  const Spread recent(passes.first(count));
  const Spread earlier(passes.subspan(count));
  const Micros least = std::max(kLeastSlowdown, earlier.median() * kLeastSlowdownPercent / 100);
  if (recent.median() - earlier.median() < least || recent.lower_quartile() <= earlier.upper_quartile()) {
    return std::nullopt;
  }
  return Slowdown{earlier.median(), recent.median()};
}

std::vector<FailingStreak> failing_streaks(const History& history, const PastResults& results) {
  struct Tree {
    FailingStreak streak;
    bool has_passed = false;
  };
  std::map<std::pair<std::string_view, std::string_view>, Tree> trees;
  for (const PastResult& result : results) {
    if (is_pass_or_failure(result)) {
      const PastRun& run = history.runs[result.run];
      Tree& tree = trees.try_emplace({run.build_dir, run.configuration}, Tree{{result.run}}).first->second;
      tree.has_passed = tree.has_passed || result.state == JobState::Passed;
      tree.streak.runs += tree.has_passed ? 0 : 1;
    }
  }
  std::vector<FailingStreak> streaks;
  for (const auto& [place, tree] : trees) {
    if (tree.streak.runs > 0) {
      streaks.push_back(tree.streak);
    }
  }
  std::ranges::sort(streaks, {}, &FailingStreak::latest_run);
  return streaks;
}

}  // namespace

std::optional<Micros> usual_time(std::string_view id, const PastResults& results) {
  PastResults passes;
  passes.reserve(kRecentPasses);
  for (const PastResult& result : results) {
    if (result.state == JobState::Passed && passes.size() < kRecentPasses) {
      passes.push_back(result);
    }
  }
  return passes.empty() || is_service_id(id) ? std::nullopt : std::optional(Spread(passes).median());
}

JobTrend trend_of(const History& history, const std::string& id) {
  PastResults results = history.jobs.at(id);
  JobTrend trend{.id = id, .usual = usual_time(id, results)};
  std::erase_if(results, [&](const PastResult& result) { return history.runs[result.run].is_imported(); });
  trend.runs = results.size();
  for (const PastResult& result : results) {
    trend.passed += result.state == JobState::Passed ? 1 : 0;
    trend.failed += is_failure(result.state) ? 1 : 0;
  }
  trend.flakiness = flakiness_of(history, results);
  trend.failing = failing_streaks(history, results);
  if (!is_service_id(id)) {
    trend.slowdown = slowdown_of(comparable_passes(history, std::move(results)));
  }
  return trend;
}

Rankings rank_jobs(const History& history) {
  Rankings rankings;
  for (const auto& [id, results] : history.jobs) {
    const JobTrend trend = trend_of(history, id);
    if (trend.flakiness.times() > 0) {
      rankings.flakiest.push_back(trend);
    }
    if (trend.usual) {
      rankings.slowest.push_back(trend);
    }
    if (trend.slowdown) {
      rankings.slowing.push_back(trend);
    }
  }
  // Of two that were flaky equally often, the one that needed fewer runs for it is worse.
  std::ranges::stable_sort(rankings.flakiest, [](const JobTrend& one, const JobTrend& other) {
    return std::pair(one.flakiness.times(), other.runs) > std::pair(other.flakiness.times(), one.runs);
  });
  std::ranges::stable_sort(rankings.slowest, std::greater(), &JobTrend::usual);
  std::ranges::stable_sort(rankings.slowing, std::greater(),
                           [](const JobTrend& job) { return job.slowdown->recent - job.slowdown->earlier; });
  return rankings;
}

}  // namespace interlock
