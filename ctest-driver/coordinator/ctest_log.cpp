#include "coordinator/ctest_log.hpp"

#include <fstream>
#include <unordered_map>

#include "platform/process_identity.hpp"

// An entry is "3/9 Testing: name", the command, the output, a verdict and "\"name\" time elapsed: ...".
namespace interlock {
namespace {

using LoggedVerdict = CtestLog::Entry::Verdict;

std::optional<CtestLog::Entry> entry_opened_by(std::string_view line) {
  constexpr std::string_view kWord = " Testing: ";
  const auto number = parse_number<std::size_t>(line.substr(0, line.find('/')));
  const auto word = line.find(' ');
  if (!number || word == std::string_view::npos || !line.substr(word).starts_with(kWord)) {
    return std::nullopt;
  }
  return CtestLog::Entry{*number, std::string(line.substr(word + kWord.size()))};
}

// The real verdict follows the output, and so replaces any line of that which looks like one.
std::optional<LoggedVerdict> verdict_in(std::string_view line) {
  if (line == "Test Passed." || line == "Test Pass Reason:") {
    return LoggedVerdict::PassedOrSkipped;
  }
  if (line == "Test Failed." || line == "Test Fail Reason:") {
    return LoggedVerdict::Failed;
  }
  return line.starts_with("Skip regular expression found") ? std::optional(LoggedVerdict::Skipped)
                                                           : std::nullopt;
}

fs::file_time_type written_at(const fs::path& file) {
  std::error_code absent;
  return fs::last_write_time(file, absent);
}

}  // namespace

CtestLog::CtestLog(ProcessId ctest) {
  for (const fs::path file : open_files_of(ctest)) {
    const auto name = file.stem().stem().string();
    if ((name.starts_with("LastTest") || name.starts_with("LastDynamicAnalysis")) &&
        file.extension().string().starts_with(".tmp")) {
      // Another ctest in the same tree may take over the name.
      log_ = reopen_file_of(ctest, file.string());
      folder_ = file.parent_path();
      suffix_ = name.substr(std::min(name.find('_'), name.size()));
    }
  }
  failures_written_at_ = written_at(failures_file());
}

fs::path CtestLog::failures_file() const {
  return folder_ / ("LastTestsFailed" + suffix_ + ".log");
}

fs::path CtestLog::report_file(const std::string& kind) const {
  const auto tag = suffix_.rfind('_');
  return folder_.parent_path() / suffix_.substr(tag + 1) / (kind + suffix_.substr(0, tag) + ".xml");
}

Strings CtestLog::listed_failures() const {
  Strings names;
  std::ifstream list(written_at(failures_file()) == failures_written_at_ ? fs::path() : failures_file());
  for (std::string line; std::getline(list, line);) {
    names.push_back(line.substr(line.find(':') + 1));
  }
  return names;
}

std::optional<CtestLog::Entry> CtestLog::read_line(std::string line) {
  if (line.ends_with('\r')) {
    line.pop_back();
  }
  if (!open_entry_) {
    is_complete_ = is_complete_ || line.starts_with("End testing: ");
    open_entry_ = entry_opened_by(line);
    complained_ = open_entry_ ? complained_ : line.find_first_not_of('-') != std::string::npos;
    return std::nullopt;
  }
  if (!line.starts_with('"') || !line.starts_with('"' + open_entry_->name + "\" time elapsed: ")) {
    open_entry_->verdict = verdict_in(line).value_or(open_entry_->verdict);
    return std::nullopt;
  }
  if (std::exchange(complained_, false)) {
    open_entry_->verdict = LoggedVerdict::NotRun;
  }
  return std::exchange(open_entry_, {});
}

std::vector<CtestLog::Entry> CtestLog::read_on() {
  constexpr std::size_t kPiece = std::size_t{1} << 18;
  // Only a line's start matters, and a test's output may be one line of any length.
  constexpr std::size_t kLongestLine = std::size_t{1} << 20;
  std::vector<char> buffer(kPiece);
  std::string_view text = log_ ? read_at(log_, offset_, buffer) : "";
  offset_ += std::ssize(text);
  has_more_ = text.size() == kPiece;
  std::vector<Entry> entries;
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    unfinished_line_ += text.substr(0, end);
    text.remove_prefix(end + 1);
    if (auto entry = read_line(std::exchange(unfinished_line_, {}))) {
      entries.push_back(last_rounds_[entry->number] = *entry);
    }
  }
  unfinished_line_ += unfinished_line_.size() < kLongestLine ? text : "";
  return entries;
}

void CtestLog::read_to_end() {
  do {
    read_on();
  } while (has_more_);
}

bool CtestLog::is_complete() {
  read_to_end();
  return is_complete_;
}

CtestLog::Verdicts CtestLog::verdicts_on(const Plan& plan) {
  read_to_end();
  std::unordered_map<std::string_view, Indexes> unmatched;
  for (std::size_t step = plan.steps.size(); step-- > 0;) {
    unmatched[plan.steps[step].job->name].push_back(step);
  }
  Verdicts verdicts;
  for (const auto& [number, entry] : last_rounds_) {
    if (Indexes& steps = unmatched[entry.name]; !steps.empty()) {
      verdicts[steps.back()] = entry;
      steps.pop_back();
    }
  }
  return verdicts;
}

}  // namespace interlock
