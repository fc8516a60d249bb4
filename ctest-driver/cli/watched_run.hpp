#pragma once

#include "evidence/run_record.hpp"
#include "learn/footprint.hpp"
#include "learn/lesson.hpp"
#include "model/test_tree.hpp"

namespace interlock {

/// The folder in which a build tree keeps each learned test's whole footprint. A later `learn` of some tests
/// compares them with these.
fs::path footprint_cache(const TestTree& tree);

/// A finished run whose jobs were watched, together with the footprints that its tree has kept.
class WatchedRun {
 public:
  /// `footprints` is the folder that the run's request named. Only the kept footprints of tests in `known`
  /// count.
  WatchedRun(const TestTree& tree, const RunRecord& record, fs::path footprints, const ClaimsFile& known);

  Lesson lesson() const;

  /// Keeps the footprints of the tests that passed, and drops the others'.
  void update_cache() const;

 private:
  void note_unstarted(const Job& job, JobState state);
  void judge(std::size_t step);
  std::optional<Footprint> all_attempts_of(std::size_t step) const;
  std::optional<Footprint> footprint_of(std::size_t step) const;
  Footprint whole_footprint_of(std::size_t step) const;
  fs::path cache_file(const std::string& id) const;

  const TestTree& tree_;
  const RunRecord& record_;
  const fs::path footprints_;
  const ClaimsFile& known_;
  std::set<std::string> served_;  ///< The ports and sockets of services
  Indexes passed_;                ///< Steps, in the order in which they started
  Lesson verdicts_;
};

}  // namespace interlock
