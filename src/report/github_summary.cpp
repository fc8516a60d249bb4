#include "report/github_summary.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "evidence/parts.hpp"
#include "evidence/summary.hpp"

namespace interlock {
namespace {

constexpr std::size_t kSummaryRows = 30;
constexpr std::size_t kSummaryWaits = 10;

// Markdown is not read within an HTML block, which only a blank line ends, and GitHub makes no links,
// mentions or emoji within <code>.
std::string html_code(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(shortened(text, 300))) {
    const bool markup = std::string_view("<>&\"'`|[]*\\$").find(letter) != std::string_view::npos;
    escaped += markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return text.empty() ? "" : "<code>" + escaped + "</code>";
}

std::string summary_table(const char* title, const Strings& headings, const std::vector<Strings>& rows) {
  if (rows.empty()) {
    return "";
  }
  auto text = fmt::format("#### {}\n\n<table>\n<tr><th>{}</th></tr>\n", title, join(headings, "</th><th>"));
  for (std::size_t at = 0; at < std::min(rows.size(), kSummaryRows); ++at) {
    Strings cells;
    for (const auto& cell : rows[at]) {
      cells.push_back(html_code(cell));
    }
    text += fmt::format("<tr><td>{}</td></tr>\n", join(cells, "</td><td>"));
  }
  text += "</table>\n\n";
  return rows.size() > kSummaryRows ? text + fmt::format("And {} more.\n\n", rows.size() - kSummaryRows)
                                    : text;
}

std::string parts_table(const RunRecord& run) {
  std::vector<Strings> rows;
  for (std::size_t origin = 0; run.origins.size() > 1 && origin < run.origins.size(); ++origin) {
    const RunRecord& part = part_record(run, origin);
    const auto& label = run.origins[origin].label;
    rows.push_back(is_lost(part.plan.scope)
                       ? Strings{label, "", "lost", "", ""}
                       : Strings{label, part.plan.scope.host, std::string(status_name(part)),
                                 duration_text(run_duration(part, part.latest)), state_counts_text(part)});
  }
  return summary_table("Merged runs", {"Run", "Host", "Status", "Time", "Jobs"}, rows);
}

std::string summary_markdown(const RunRecord& run) {
  std::vector<Strings> failures;
  for (const auto& cause : root_causes(run)) {
    const auto& job = run.jobs[cause.job];
    failures.push_back({run.plan.jobs[cause.job].name, std::string(state_name(job.state)), job.reason,
                        job_names_text(run, cause.blocked)});
    if (run.origins.size() > 1) {
      failures.back().push_back(run.origins[job.origin].label);
    }
  }
  Strings failure_headings{"Job", "State", "Reason", "Blocked"};
  if (run.origins.size() > 1) {
    failure_headings.emplace_back("Run");
  }
  std::vector<Strings> flaky;
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    if (run.jobs[job].flaky) {
      flaky.push_back({run.plan.jobs[job].name, std::to_string(run.jobs[job].attempts_run())});
    }
  }
  std::vector<Strings> waits;
  for (const auto& waiter : longest_waits(run, kSummaryWaits)) {
    waits.push_back(
        {run.plan.jobs[waiter.job].name, duration_text(waiter.total), obstacle_text(run, *waiter.longest)});
  }
  const auto& shard = run.plan.scope.shard;
  return fmt::format("\n### Interlock{}: {}\n\n{} in {}.\n\n",
                     shard ? fmt::format(", shard {}/{}", shard->index, shard->count) : "", status_name(run),
                     state_counts_text(run), duration_text(run_duration(run, run.latest))) +
         (run.reason.empty() ? "" : fmt::format("<p>{}</p>\n\n", html_code(run.reason))) +
         summary_table("Failures", failure_headings, failures) +
         summary_table("Flaky", {"Job", "Attempts"}, flaky) + parts_table(run) +
         summary_table("Longest waits", {"Job", "Waited", "Mostly for"}, waits);
}

}  // namespace

void append_github_summary(const RunRecord& run, const fs::path& file) {
  std::ofstream stream(file, std::ios::binary | std::ios::app);
  if (!(stream << summary_markdown(run)).flush()) {
    throw Error(fmt::format("cannot write {}: {}", file.string(), std::generic_category().message(errno)));
  }
}

std::string offer_github_summary(const RunRecord& run) try {
  if (const auto file = environment_value("GITHUB_STEP_SUMMARY")) {
    append_github_summary(run, *file);
  }
  return {};
} catch (const std::exception& error) {
  return fmt::format("interlock: no job summary: {}\n", printable(error.what()));
}

}  // namespace interlock
