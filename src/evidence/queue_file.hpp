#pragma once

#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include "evidence/run_record.hpp"

namespace interlock {

/// Writes tool-queue.json for one run, again and again. Only what changed is serialised anew.
class QueueWriter {
 public:
  void write(std::ostream& stream, const RunRecord& run, Micros now);

 private:
  struct CachedJob {
    std::size_t events = 0;
    std::string text;
  };

  const std::string& job_text(const RunRecord& run, std::size_t job, Micros now);
  const std::string& transition_text(const RunRecord& run, std::size_t index);

  std::vector<CachedJob> jobs_;
  std::map<std::size_t, std::string> transitions_;
};

}  // namespace interlock
