#pragma once

#include "evidence/run_record.hpp"

namespace interlock {

/// Appends a finished run's outcome, failures, flaky jobs and longest waits to the Markdown file that
/// GITHUB_STEP_SUMMARY names. It stays far below GitHub's limit of 1 MiB. Throws Error if it cannot write.
void append_github_summary(const RunRecord& run, const fs::path& file);

/// Does so if the variable is set. A summary never decides a run: a failure comes back as a line to print.
std::string offer_github_summary(const RunRecord& run);

}  // namespace interlock
