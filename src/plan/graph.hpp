#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "plan/cycles.hpp"
#include "plan/declarations.hpp"
#include "plan/learned_claims.hpp"
#include "plan/mistakes.hpp"
#include "plan/policy.hpp"
#include "plan/resources.hpp"

namespace interlock {

struct Job : TestDeclaration {
  std::string id;
  bool has_namesake = false;
  Indexes prerequisites;  ///< The jobs that DEPENDS_ON names
  Indexes needed_suites;  ///< The adopting suites that it names, among the graph's groups
  Strings suites;         ///< IDs of the suites that adopt it
  /// Null for the many tests that have none.
  std::shared_ptr<const Policy> own_policy;

  const Policy& policy() const;
  /// It runs only when selected by name or needed.
  bool is_optional() const;
  bool is_declared() const { return kind != JobKind::Test || strict; }
  /// It is a test that has not said that it may overlap the project's other runs.
  bool takes_project_leases() const;
  /// A service is there to be shared, and an orchestrator holds nothing.
  bool can_be_learned() const;
  /// "suite 'api'"
  std::string subject() const;
};

/// A program or an adopting suite.
struct Group {
  std::string id;
  std::string name;
  Place place;
  std::string owner;
  Policy policy;
  Indexes members;
};

struct Fixture {
  Indexes setups;
  Indexes cleanups;
};

/// Every job of a tree, checked, in the order of their declarations.
struct Graph {
  std::vector<Job> jobs;
  std::vector<Group> groups;
  std::map<std::string, Fixture> fixtures;
  Resources resources;
  std::optional<LearnedClaims> learned;  ///< If the project has a claims file

  bool is_learned(std::size_t job) const { return learned && learned->is_learned[job]; }
  bool is_unlearned(std::size_t job) const { return learned && !learned->digest.empty() && !is_learned(job); }
};

/// Throws one UsageError for all bad declarations.
Graph build_graph(Declarations declarations, const MachineFacts& machine);

std::string kind_name(JobKind kind);

/// Adds a cycle of these jobs, naming each.
void add_cycle(Mistakes& mistakes, const Graph& graph, const Indexes& cycle);

}  // namespace interlock
