#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace interlock {

constexpr std::string_view kProjectGateOrigin = "project-gate";
constexpr std::string_view kLearnedOrigin = "learned";

/// One effective claim, gates and automatic leases included.
struct PlannedClaim {
  std::string name;
  std::string mode;  ///< "shared", "exclusive" or "counted"
  std::int64_t items = 1;
  std::int64_t slots = 0;  ///< Counted claims only
  /// Why the job has it: "declared", "kind", "gate", "project-gate", "same-test", "same-project",
  /// "test-order", "fixture-setup", "resource-lock", "resource-groups", "machine-jobs" or "learned".
  std::string origin;
  bool is_in_sandbox = false;  ///< A port of its private network, which jobs outside have too
};

/// What was declared or learned about a job. Only `command` and `digest` are content: they stay in the plan
/// file.
struct PlannedJob {
  std::string id;  ///< Unique. The second test of one name is "test:<name>#2"
  std::string name;
  std::string kind;  ///< "test", "suite", "tool" or "service"
  Strings command;
  std::string working_directory;
  std::string digest;
  /// IDs that must pass first: DEPENDS_ON and fixture setups. An adopting suite's stands for all of its jobs.
  Strings depends_on;
  Strings after;             ///< IDs that only end first: native DEPENDS, cleanup order
  Strings learned_after;     ///< Those of them that were learned
  Strings left_out_writers;  ///< A few unselected jobs that were learned to change what it uses
  std::vector<PlannedClaim> resources;
  /// Why its gates are exclusive: "declared" (PARALLEL_SAFE lifts it), "run-serial" or "outputs". Else empty.
  std::string runs_alone;
  bool holds_for_dependents = false;
  bool has_outputs = false;
  Strings isolate;  ///< "network" and "temp", whether or not the machine allows that
  bool isolate_is_learned = false;
  bool is_learned = false;        ///< The claims file covers it
  std::size_t sandbox_group = 0;  ///< From 1. Jobs of one group may come to share a sandbox
  Strings labels;
  Strings suites;  ///< IDs of the adopting suites
  std::string program;
  std::string owner;
  std::string version;
  std::string description;
  Strings uses;
  std::string file;  ///< Where it was declared, absolute; may be empty
  int line = 0;

  /// Nothing else makes a job's first attempt run alone in its project.
  bool is_unlearned() const {
    return std::ranges::any_of(resources, [](const PlannedClaim& claim) {
      return claim.origin == kProjectGateOrigin && claim.mode != "shared";
    });
  }
};

/// A program or an adopted suite: in the catalog, but never run itself.
struct PlannedGroup {
  std::string id;
  std::string name;
  std::string owner;
  std::string program;
  std::string version;
  std::string description;
  Strings uses;
  std::string file;
  int line = 0;
};

constexpr int kMaxShards = 10000;

struct Shard {
  int index = 1;  ///< From 1
  int count = 1;
  std::string split;  ///< Digest of the job IDs of every shard: equal for all shards of one split
};

struct RunScope {
  std::string project;
  std::string workspace;
  std::string source_dir;
  std::string build_dir;
  std::string configuration;
  std::string host;
  std::string commit;  ///< Empty outside a git checkout
  std::string caller;  ///< "ctest" or "interlock run"
  int slots = 1;       ///< Jobs at once; 0 if unbounded or unknown
  std::optional<Shard> shard;
};

/// Everything known before the first job starts. Events refer to a job by its index in `jobs`.
struct RunPlan {
  std::string run_id;
  std::string trace_id;
  std::string parent_span_id;  ///< From a valid inherited TRACEPARENT, else empty
  Micros started_at = 0;
  RunScope scope;
  std::vector<PlannedJob> jobs;  ///< Every selected job and prerequisite
  std::vector<PlannedGroup> groups;
  Strings limitations;
  bool fail_on_flaky = false;
  /// CTest's selection was out of sight, so `jobs` is the whole tree. Finished reports leave out the
  /// jobs that no event names.
  bool selection_unknown = false;
};

}  // namespace interlock
