#include "display/failures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/shell_word.hpp"
#include "report/job_output.hpp"

namespace interlock {
namespace {

constexpr std::size_t kRepeatedFailures = 20;
constexpr std::size_t kRepeatedLines = 100;
constexpr std::size_t kNamedInRerun = 5;
constexpr std::size_t kLongestRule = 100;

// Its name, unless that could be taken for an option or for another job.
std::string job_word(const RunRecord& run, std::size_t job) {
  const PlannedJob& planned = run.plan.jobs[job];
  const bool is_plain = !planned.name.starts_with('-') && !run.index_of(planned.name) &&
                        std::ranges::count(run.plan.jobs, planned.name, &PlannedJob::name) == 1;
  return is_plain ? planned.name : planned.id;
}

std::string command_text(Strings words, const Strings& more) {
  words.insert(words.end(), more.begin(), more.end());
  return printable(shell_command(words));
}

std::string rerun_command(const RunRecord& run, const std::vector<std::size_t>& jobs,
                          const NextCommands& commands) {
  Strings words;
  for (std::size_t at = 0; at < std::min(jobs.size(), kNamedInRerun); ++at) {
    words.insert(words.end(), {"--id", job_word(run, jobs[at])});
  }
  const auto is_typable = [](const std::string& word) {
    return word == printable(word) && word.find_first_of("*?") == std::string::npos;
  };
  if (jobs.size() > kNamedInRerun || !std::ranges::all_of(words, is_typable)) {
    words = {"--rerun-failed"};
  }
  if (!commands.for_ctest.empty()) {
    words.emplace_back("--");
    words.insert(words.end(), commands.for_ctest.begin(), commands.for_ctest.end());
  }
  return command_text(commands.run, words);
}

std::string failure_heading(const RunRecord& run, std::size_t job, const Attempt* attempt, const Style& style,
                            std::size_t columns) {
  const JobRecord& record = run.jobs[job];
  const std::string& reason = record.flaky && attempt != nullptr ? attempt->end->reason : record.reason;
  auto heading = printable(
      fmt::format("--- {}: {} ", record.flaky ? "flaky" : state_name(record.state), run.plan.jobs[job].name));
  heading += reason.empty() ? "" : printable(fmt::format("({}) ", shortened(reason, 1000)));
  const std::size_t width = std::min(columns - 1, kLongestRule);
  return style.paint(Color::Red, trim(heading.append(width - std::min(width, width_of(heading)), '-'))) +
         "\n";
}

}  // namespace

std::string failures_text(const RunRecord& run, const fs::path& folder,
                          const std::optional<NextCommands>& commands, const Style& style,
                          std::size_t columns) {
  const auto jobs = jobs_to_blame(run);
  const auto remark = [&](const std::string& words) {
    return style.paint(Color::Dim, "    (" + words + ")") + "\n";
  };
  std::string text;
  for (std::size_t at = 0; at < std::min(jobs.size(), kRepeatedFailures); ++at) {
    const Attempt* attempt = failed_attempt(run.jobs[jobs[at]]);
    text += "\n" + failure_heading(run, jobs[at], attempt, style, columns);
    if (attempt == nullptr) {
      continue;
    }
    const OutputEnd end =
        output_end(folder / attempt->start.log, commands ? kRepeatedLines : kWholeOutput, style.has_colors);
    if (commands && !end.is_whole) {
      text += remark("for the earlier lines: " + command_text(commands->log, {job_word(run, jobs[at])}));
    }
    text += end.text.empty() ? remark("no output") : end.text;
  }
  if (!commands || jobs.empty()) {
    return text;
  }
  if (jobs.size() > kRepeatedFailures) {
    text += fmt::format("\n{} more failed. For the output of all: {}\n", jobs.size() - kRepeatedFailures,
                        command_text(commands->log, {}));
  }
  text += fmt::format("\n{} {}\n", style.paint(Color::Bold, "Rerun:"), rerun_command(run, jobs, *commands));
  if (const auto first =
          std::ranges::find_if(jobs, [&](std::size_t job) { return run.jobs[job].attempts_run() > 0; });
      first != jobs.end()) {
    text += fmt::format("{} {}\n", style.paint(Color::Bold, "Debug:"),
                        command_text(commands->debug, {job_word(run, *first)}));
  }
  return text;
}

}  // namespace interlock
