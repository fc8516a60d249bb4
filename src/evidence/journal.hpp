#pragma once

#include <cstdint>
#include <fstream>

#include "base/file.hpp"
#include "evidence/run_record.hpp"

namespace interlock {

/// Appends events to journal.jsonl, a line and a write each. After one failure every append throws, so
/// only the last line can be torn.
class Journal {
 public:
  explicit Journal(fs::path file);
  void append(const Event& event);

 private:
  fs::path file_;
  std::ofstream stream_;
  std::string failure_;
};

/// Follows a journal that may still grow.
class JournalReader {
 public:
  explicit JournalReader(const fs::path& file);

  /// None until another line is whole. Throws if that is no event.
  std::optional<Event> next();

 private:
  std::ifstream stream_;
  std::string line_;  ///< As much of the next one as has come
};

/// Folds a journal's whole lines into the run, and returns how many bytes they take.
std::uintmax_t replay_journal(const fs::path& file, RunRecord& run, std::uintmax_t limit = kMaxFileBytes);

}  // namespace interlock
