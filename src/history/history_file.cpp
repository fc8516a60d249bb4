#include "history/history_file.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"

namespace interlock {
namespace {

constexpr std::string_view kHistorySchema = "interlock.history-store.v1";
constexpr std::string_view kVerdictLetters = "pftse";
constexpr std::array kLetteredVerdicts{JobState::Passed, JobState::Failed, JobState::TimedOut,
                                       JobState::Skipped, JobState::Errored};
constexpr std::string_view kEscapedBytes = "\t\n\\";
constexpr std::string_view kEscapeLetters = "tn\\";

void require_intact(bool holds) {
  if (!holds) {
    throw Error("the history is damaged");
  }
}

void append_field(std::string& out, std::string_view text) {
  out += '\t';
  for (const char byte : text) {
    if (const auto escape = kEscapedBytes.find(byte); escape != std::string_view::npos) {
      out += {'\\', kEscapeLetters[escape]};
    } else {
      out += byte;
    }
  }
}

std::string run_line(const PastRun& run) {
  std::string line = "run\t" + std::to_string(run.started_at);
  for (const auto* text : {&run.id, &run.workspace, &run.build_dir, &run.configuration, &run.commit}) {
    append_field(line, *text);
  }
  return line + '\n';
}

// Removes what comes before the separator, and that too.
std::string_view take_until(std::string_view& rest, char separator) {
  const auto piece = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(piece.size() + 1, rest.size()));
  return piece;
}

std::string take_text(std::string_view& line) {
  auto field = take_until(line, '\t');
  std::string text(take_until(field, '\\'));
  while (!field.empty()) {
    const auto escape = kEscapeLetters.find(field.front());
    require_intact(escape != std::string_view::npos);
    field.remove_prefix(1);
    text += kEscapedBytes[escape];
    text += take_until(field, '\\');
  }
  return text;
}

template <class Number>
Number take_number(std::string_view& rest, char separator, Number most) {
  const auto number = parse_number<std::uint64_t>(take_until(rest, separator));
  require_intact(number && *number <= static_cast<std::uint64_t>(most));
  return static_cast<Number>(*number);
}

PastResult decode_result(std::string_view field) {
  const auto letter = take_until(field, ',');
  const auto verdict = kVerdictLetters.find(letter);
  require_intact(letter.size() == 1 && verdict != std::string_view::npos);
  return {.run = take_number<std::uint32_t>(field, ',', UINT32_MAX),
          .state = kLetteredVerdicts.at(verdict),
          .time = take_number(field, ',', kLongestPastTime),
          .passes = take_number(field, ',', kMostPastAttempts),
          .failures = take_number(field, ',', kMostPastAttempts),
          .program = take_number<std::uint16_t>(field, ',', UINT16_MAX)};
}

PastResults decode_results(std::string_view line, std::size_t runs, std::size_t enough_passes) {
  PastResults results;
  for (std::size_t passes = 0; !line.empty() && passes < enough_passes;) {
    results.push_back(decode_result(take_until(line, '\t')));
    require_intact(results.back().run < runs);
    passes += results.back().state == JobState::Passed ? 1 : 0;
  }
  return results;
}

}  // namespace

std::size_t most_run_bytes(const PastRun& run) {
  return run_line(run).size();
}

std::size_t most_job_bytes(std::string_view id) {
  const auto escapes =
      std::ranges::count_if(id, [](char byte) { return byte == '\t' || byte == '\n' || byte == '\\'; });
  return std::string_view("job\t\n").size() + id.size() + static_cast<std::size_t>(escapes);
}

std::string encode_history(const History& history) {
  std::string body;
  for (const PastRun& run : history.runs) {
    body += run_line(run);
  }
  for (const auto& [id, results] : history.jobs) {
    body += "job";
    append_field(body, id);
    for (const PastResult& result : results) {
      const auto verdict = std::ranges::find(kLetteredVerdicts, result.state) - kLetteredVerdicts.begin();
      fmt::format_to(std::back_inserter(body), FMT_COMPILE("\t{},{},{},{},{},{}"),
                     kVerdictLetters.at(static_cast<std::size_t>(verdict)), result.run, result.time,
                     result.passes, result.failures, result.program);
    }
    body += '\n';
  }
  return body.insert(0, fmt::format("{}\t{}\n", kHistorySchema, digest_of(body)));
}

History decode_history(std::string_view text, std::size_t enough_passes) {
  require_intact(take_until(text, '\t') == kHistorySchema);
  const auto digest = take_until(text, '\n');
  require_intact(digest == digest_of(text));
  History history;
  while (!text.empty()) {
    auto line = take_until(text, '\n');
    if (const auto kind = take_until(line, '\t'); kind == "run") {
      const Micros started_at = take_number(line, '\t', kNever);
      history.runs.push_back(
          {take_text(line), started_at, take_text(line), take_text(line), take_text(line), take_text(line)});
    } else {
      require_intact(kind == "job");
      auto id = take_text(line);
      history.jobs.emplace_hint(history.jobs.end(), std::move(id),
                                decode_results(line, history.runs.size(), enough_passes));
    }
  }
  return history;
}

History decode_durations(std::string_view text, Micros now) {
  const Json file = parse_json(text, "the file of durations");
  const auto times = file.find("microseconds");
  require_intact(times != file.end() && times->is_object());
  History history{{{.started_at = now}}};
  for (const auto& [id, time] : times->items()) {
    if (time.is_number_unsigned() && time.get<std::uint64_t>() <= kLongestPastTime) {
      history.jobs[id] = {{.time = time.get<Micros>(), .passes = 1}};
    }
  }
  return history;
}

}  // namespace interlock
