#include "report/job_output.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "evidence/log_file.hpp"
#include "evidence/summary.hpp"

namespace interlock {
namespace {

constexpr std::string_view kControlSequence = "\x1b[";
constexpr std::size_t kLongLine = 1000;

std::string with_plain_line_breaks(std::string_view bytes) {
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] != '\r') {
      text += bytes[at];
    } else if (at + 1 == bytes.size() || (bytes[at + 1] != '\n' && bytes[at + 1] != '\r')) {
      text += '\n';
    }
  }
  return text;
}

}  // namespace

std::vector<std::size_t> jobs_to_blame(const RunRecord& run) {
  std::vector<std::size_t> jobs = red_jobs(run);
  std::erase_if(jobs, [&](std::size_t job) { return run.jobs[job].state == JobState::Blocked; });
  for (std::size_t job = 0; run.plan.fail_on_flaky && job < run.jobs.size(); ++job) {
    if (run.jobs[job].flaky) {
      jobs.push_back(job);
    }
  }
  return jobs;
}

const Attempt* failed_attempt(const JobRecord& job) {
  const auto found = std::find_if(job.attempts.rbegin(), job.attempts.rend(), [&](const Attempt& attempt) {
    // CTest can fail a job after its last attempt has passed.
    const bool is_verdict = &attempt == &job.attempts.back() && is_red(job.state);
    return attempt.ran() && !attempt.duplicate && !attempt.start.log.empty() &&
           (is_verdict || (attempt.end && !is_green(attempt.end->state)));
  });
  return found == job.attempts.rend() ? nullptr : &*found;
}

std::string readable_output(std::string_view bytes, bool keep_colors) {
  const std::string whole = with_plain_line_breaks(bytes);
  std::string text;
  bool has_colors = false;
  for (std::string_view rest = whole; !rest.empty();) {
    const auto start = std::min(rest.find(kControlSequence), rest.size());
    const auto end = rest.find_first_not_of("0123456789;:?", start + kControlSequence.size());
    const bool is_sequence = end != std::string_view::npos && rest[end] >= '@' && rest[end] <= '~';
    text += printable(rest.substr(0, is_sequence ? start : end), true);
    if (is_sequence && keep_colors && rest[end] == 'm') {
      text += rest.substr(start, end + 1 - start);
      has_colors = true;
    }
    rest.remove_prefix(is_sequence ? end + 1 : std::min(end, rest.size()));
  }
  return has_colors ? text.insert(text.size() - (text.ends_with('\n') ? 1 : 0), "\x1b[0m") : text;
}

OutputEnd output_end(const fs::path& log, std::size_t lines, bool keep_colors) {
  const std::size_t most_bytes = lines == kWholeOutput ? kMaxFileBytes : lines * kLongLine;
  const std::string tail = log_tail(log, most_bytes);
  const std::string text = readable_output(tail, keep_colors);
  std::vector<std::string_view> all;
  for (std::string_view rest = text; !rest.empty();) {
    all.push_back(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(std::min(rest.size(), all.back().size() + 1));
  }
  OutputEnd end{.is_whole = tail.size() < most_bytes && all.size() <= lines};
  for (std::size_t at = all.size() - std::min(all.size(), lines); at < all.size(); ++at) {
    end.text.append(all[at].empty() ? "" : "    ").append(all[at]) += '\n';
  }
  return end;
}

std::string failure_output_text(const RunRecord& run, std::size_t job, const fs::path& folder,
                                std::size_t lines) {
  const JobRecord& record = run.jobs[job];
  const Attempt* attempt = failed_attempt(record);
  if (attempt == nullptr) {
    return {};
  }
  auto subject = printable(shortened(run.plan.jobs[job].name));
  if (record.attempts_run() > 1) {
    subject += fmt::format(", attempt {},", attempt->number);
  }
  if (std::error_code missing; !fs::exists(folder / attempt->start.log, missing)) {
    return fmt::format("\nThe log of {} is missing.\n", subject);
  }
  const OutputEnd end = output_end(folder / attempt->start.log, lines);
  if (end.text.empty()) {
    return fmt::format("\n{} printed nothing.\n", subject);
  }
  return fmt::format("\nThe output of {} {}:\n{}", subject,
                     end.is_whole ? "is" : "ends (interlock log prints it all)", end.text);
}

}  // namespace interlock
