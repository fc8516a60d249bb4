#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"
#include "platform/handle.hpp"

namespace interlock {

constexpr const char* kPlanFile = "tool-plan.json";
constexpr const char* kJournalFile = "journal.jsonl";
constexpr const char* kQueueFile = "tool-queue.json";
constexpr const char* kTraceFile = "tool-trace.json";
constexpr const char* kJunitFile = "junit.xml";
constexpr const char* kReportFile = "tools.html";
/// Written last, so a folder that has it holds a finished run.
constexpr const char* kRunFile = "run.json";
constexpr const char* kLogFolder = "logs";

/// "20260131-090000-123-4f2a9c1e": sorts by time, and holds only a-z, 0-9 and '-'.
std::string new_run_id();

/// An evidence folder that this process writes, or may have to finish. The folder's run counts as live while
/// any process has one of these for it.
class LiveFolder {
 public:
  /// The folder must have its journal already.
  explicit LiveFolder(fs::path folder);

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  Handle mark_;
};

/// Whether the folder's run is unfinished and some process, running or stopped, has a LiveFolder for it.
/// Ask before reading the journal: a run that ends in between would otherwise look abandoned.
bool is_live(const fs::path& folder);

/// Renews the times of the folder and its queue, for readers that cannot see the run's lock. Returns false if
/// the queue's cannot be set, and throws Error if the folder cannot be written.
bool show_sign_of_life(const fs::path& folder);

/// Throws UsageError if it exists and holds anything.
void refuse_used_folder(const fs::path& folder);

/// Takes a new or empty folder for the caller alone, and returns its absolute path. Of several callers
/// one wins; the others get a UsageError.
LiveFolder claim_empty_folder(const fs::path& folder);

/// Reserves `requested`, or else <build>/Testing/Interlock/<run-id>, and points `latest` at it.
/// Keep the result until a Recorder has the folder.
LiveFolder reserve_evidence_folder(const fs::path& build_dir, const std::string& run_id,
                                   const fs::path& requested);

/// Notes that the folder's run had every test of its tree, for pruning. It never throws.
void mark_as_full_run(const fs::path& folder);

/// Of the runs that finished or died, keeps the last 20 as far as they fit in 500 MB. The last run, the last
/// full one, live runs and requested folders always stay. It never throws.
void prune_evidence(const fs::path& build_dir);

struct EndedRun {
  std::string id;
  fs::path folder;
};

/// The tree's runs that finished or died and are not pruned yet, in the order of their endings.
std::vector<EndedRun> ended_runs(const fs::path& build_dir);

/// Throws UsageError unless the folder holds a run's plan.
void require_evidence(const fs::path& folder);

/// The folder of the run that started last. Throws UsageError if there is none.
fs::path latest_evidence(const fs::path& build_dir);

}  // namespace interlock
