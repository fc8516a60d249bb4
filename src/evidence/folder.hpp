#pragma once

#include <string>

#include "base/file.hpp"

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

/// Takes a new or empty folder for the caller alone, and returns its absolute path. Of several callers
/// one wins; the others get a UsageError.
fs::path claim_empty_folder(const fs::path& folder);

/// Reserves `requested`, or else <build>/Testing/Interlock/<run-id>, and points `latest` at it.
fs::path reserve_evidence_folder(const fs::path& build_dir, const std::string& run_id,
                                 const fs::path& requested);

/// Removes all but the last 20 finished runs. Live runs and requested folders stay. It never throws.
void prune_evidence(const fs::path& build_dir);

/// Throws UsageError unless the folder holds a run.
void require_evidence(const fs::path& folder);

/// The folder of the run that started last. Throws UsageError if there is none.
fs::path latest_evidence(const fs::path& build_dir);

}  // namespace interlock
