#include "cli/explain.hpp"

#include <algorithm>
#include <iostream>
#include <memory>

#include "cli/evidence_choice.hpp"
#include "report/explain.hpp"
#include "report/job_output.hpp"

namespace interlock {
namespace {

constexpr std::size_t kQuotedFailures = 3;
constexpr std::size_t kLinesOfEachFailure = 10;
constexpr std::size_t kLinesOfOneJob = 30;

struct ExplainOptions {
  EvidenceChoice evidence;
  std::string job;
  bool json = false;
};

std::string first_failures_text(const RunRecord& run, const fs::path& folder) {
  std::string text;
  const auto jobs = jobs_to_blame(run);
  for (std::size_t at = 0; at < std::min(jobs.size(), kQuotedFailures); ++at) {
    text += failure_output_text(run, jobs[at], folder, kLinesOfEachFailure);
  }
  return text;
}

int explain(const ExplainOptions& options) {
  const auto folder = options.evidence.folder();
  const auto run = read_run(folder);
  const auto now = run.finished() ? run.latest : std::max(run.latest, wall_now());
  if (options.job.empty()) {
    std::cout << (options.json ? explain_run_json(run, now)
                               : explain_run_text(run, now) + first_failures_text(run, folder));
  } else {
    const auto job = find_job(run, options.job);
    std::cout << (options.json ? explain_job_json(run, job, now)
                               : explain_job_text(run, job, folder, now) +
                                     failure_output_text(run, job, folder, kLinesOfOneJob));
  }
  flush_standard_output();
  return 0;
}

}  // namespace

Verb explain_verb() {
  auto options = std::make_shared<ExplainOptions>();
  return {"explain", "Say why a job waited or was blocked, or why a run was red or slow",
          "Examples:\n"
          "  interlock explain --test-dir build        the critical path, the delays and advice\n"
          "  interlock explain --test-dir build api    one job\n"
          "It reads live runs too. The exit status does not depend on the run's outcome.",
          options->evidence.options({{"job", &options->job, "JOB", "A job's name or ID"},
                                     {"--json", &options->json, "", "Print the facts as JSON"}}),
          [options] { return explain(*options); }};
}

}  // namespace interlock
