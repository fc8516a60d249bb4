#include "coordinator/ctest_log.hpp"

#include <fstream>
#include <limits>
#include <unordered_map>

#include "platform/process_identity.hpp"

// An entry is "3/9 Testing: name", the command, the output, a verdict and "\"name\" time elapsed: ...".
namespace interlock {
namespace {

using Verdict = CtestLog::Entry::Verdict;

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
std::optional<Verdict> verdict_in(std::string_view line) {
  if (line == "Test Passed." || line == "Test Pass Reason:") {
    return Verdict::PassedOrSkipped;
  }
  if (line == "Test Failed." || line == "Test Fail Reason:") {
    return Verdict::Failed;
  }
  return line.starts_with("Skip regular expression found") ? std::optional(Verdict::Skipped) : std::nullopt;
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
      draft_ = file;
      suffix_ = name.substr(std::min(name.find('_'), name.size()));
    }
  }
  failures_written_at_ = written_at(failures_file());
}

fs::path CtestLog::failures_file() const {
  return draft_.parent_path() / ("LastTestsFailed" + suffix_ + ".log");
}

fs::path CtestLog::report_file(const std::string& kind) const {
  const auto tag = suffix_.rfind('_');
  return draft_.parent_path().parent_path() / suffix_.substr(tag + 1) /
         (kind + suffix_.substr(0, tag) + ".xml");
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
    open_entry_ = entry_opened_by(line);
    complained_ = open_entry_ ? complained_ : line.find_first_not_of('-') != std::string::npos;
    return std::nullopt;
  }
  if (!line.starts_with('"') || !line.starts_with('"' + open_entry_->name + "\" time elapsed: ")) {
    open_entry_->verdict = verdict_in(line).value_or(open_entry_->verdict);
    return std::nullopt;
  }
  if (std::exchange(complained_, false)) {
    open_entry_->verdict = Verdict::NotRun;
  }
  return std::exchange(open_entry_, {});
}

std::vector<CtestLog::Entry> CtestLog::read_on(std::uintmax_t bytes) {
  std::ifstream log(is_complete() ? fs::path(draft_).replace_extension() : draft_, std::ios::binary);
  log.seekg(static_cast<std::streamoff>(offset_));
  std::vector<Entry> entries;
  const auto start = offset_;
  // A last line without its end is still being written.
  for (std::string line; offset_ - start < bytes && std::getline(log, line) && !log.eof();) {
    offset_ += line.size() + 1;
    if (auto entry = read_line(std::move(line))) {
      entries.push_back(last_rounds_[entry->number] = *entry);
    }
  }
  has_more_ = offset_ - start >= bytes;
  return entries;
}

std::map<std::size_t, CtestLog::Entry> CtestLog::verdicts_on(const Plan& plan) {
  read_on(std::numeric_limits<std::uintmax_t>::max());
  std::unordered_map<std::string_view, Indexes> unmatched;
  for (std::size_t step = plan.steps.size(); step-- > 0;) {
    unmatched[plan.steps[step].job->name].push_back(step);
  }
  std::map<std::size_t, Entry> verdicts;
  for (const auto& [number, entry] : last_rounds_) {
    if (Indexes& steps = unmatched[entry.name]; !steps.empty()) {
      verdicts[steps.back()] = entry;
      steps.pop_back();
    }
  }
  return verdicts;
}

}  // namespace interlock
