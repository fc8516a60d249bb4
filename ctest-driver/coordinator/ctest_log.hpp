#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "plan/plan.hpp"
#include "platform/process.hpp"

namespace interlock {

/// The log that one ctest process writes as it goes. It is the only place where CTest says what it made of a
/// test: it tells nobody of one that it could not start, or whose launcher it killed at the last moment.
class CtestLog {
 public:
  /// CTest has the log open when it loads the tests. If none is found, it reads as empty.
  explicit CtestLog(ProcessId ctest);

  /// One round of one test.
  struct Entry {
    enum class Verdict { PassedOrSkipped, Skipped, Failed, NotRun };
    std::size_t number = 0;
    std::string name;
    Verdict verdict = Verdict::PassedOrSkipped;

    bool is_red() const { return verdict == Verdict::Failed || verdict == Verdict::NotRun; }
  };

  /// Reads the next piece, and returns the entries that end in it.
  std::vector<Entry> read_on();
  /// The last call stopped short of the end.
  bool has_more() const { return has_more_; }

  using Verdicts = std::map<std::size_t, Entry>;
  /// Reads the rest. Gives each step's last round, matching tests that share a name by their order.
  Verdicts verdicts_on(const Plan& plan);

  /// The names in the list of failed tests, if that has been written since the tests were loaded. Another
  /// ctest in the same tree may have written it.
  Strings listed_failures() const;

  /// Reads the rest, and says whether CTest has run all that it meant to.
  bool is_complete();
  /// The dashboard's report of this kind, such as "DynamicAnalysis".
  fs::path report_file(const std::string& kind) const;

 private:
  void read_to_end();
  std::optional<Entry> read_line(std::string line);
  fs::path failures_file() const;

  Handle log_;
  fs::path folder_;
  std::string suffix_;  ///< What CTest adds to the names of this run's files: a submit index and a tag
  fs::file_time_type failures_written_at_;
  std::int64_t offset_ = 0;
  std::string unfinished_line_;
  bool has_more_ = false;
  bool is_complete_ = false;
  std::optional<Entry> open_entry_;
  bool complained_ = false;  ///< The last line outside an entry was CTest's reason for not starting a test
  std::map<std::size_t, Entry> last_rounds_;
};

}  // namespace interlock
