#pragma once

#include <string>

#include "evidence/run_record.hpp"

/// A run in plain, terminal-safe sentences, or the same facts as JSON. `now` measures what a live run has
/// not finished.
namespace interlock {

/// Root causes, the critical path, what the delays cost, and advice.
std::string explain_run_text(const RunRecord& run, Micros now);
std::string explain_run_json(const RunRecord& run, Micros now);

/// The job with that ID or name. Throws UsageError if there is none, or several.
std::size_t find_job(const RunRecord& run, const std::string& id_or_name);

/// Why one job waited or was blocked, how its attempts went, and what ran beside it.
std::string explain_job_text(const RunRecord& run, std::size_t job, const fs::path& folder, Micros now);
std::string explain_job_json(const RunRecord& run, std::size_t job, Micros now);

}  // namespace interlock
