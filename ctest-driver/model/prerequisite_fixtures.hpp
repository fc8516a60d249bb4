#pragma once

#include <vector>

#include "plan/plan.hpp"

namespace interlock {

/// The fixtures that make CTest pull in and wait for prerequisites. Each prerequisite is one. An adopting
/// suite is one as a whole only where it makes too many pairs, since -FA and -FS can then no longer pick its
/// tests.
class PrerequisiteFixtures {
 public:
  /// For a run: a job requires all but its implied suites.
  PrerequisiteFixtures(const Graph& graph, const Plan& plan);
  /// For asking CTest which of the offered jobs it selects. One dependent is enough to pull in a suite, so
  /// where there are too many pairs, only the first requires it.
  PrerequisiteFixtures(const Graph& graph, const Indexes& offered);

  /// If listed jobs need a suite that none of them requires, one now does. Returns whether CTest has to be
  /// asked again.
  bool require_what_is_missing(const std::vector<bool>& listed);

  /// Adds name and value pairs.
  void add_to(Strings& properties, std::size_t job) const;

 private:
  explicit PrerequisiteFixtures(const Graph& graph);

  const Graph& graph_;
  std::vector<bool> is_prerequisite_;
  std::vector<bool> is_one_fixture_;      ///< By group
  std::vector<Indexes> suites_set_up_;    ///< By job
  std::vector<Indexes> suites_left_out_;  ///< By job: those that it needs but does not require
};

}  // namespace interlock
