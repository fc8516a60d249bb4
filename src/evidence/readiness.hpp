#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "evidence/run_record.hpp"

namespace interlock {

/// When each job stopped holding up the jobs that follow it.
class Readiness {
 public:
  explicit Readiness(const RunRecord& run);

  struct Prerequisite {
    std::size_t job = 0;
    Micros done_at = 0;
  };

  /// Of the jobs that had to come first, the one that was done last.
  std::optional<Prerequisite> last_prerequisite(std::size_t job) const;

 private:
  const RunRecord& run_;
  std::vector<Micros> done_at_;
  std::unordered_map<std::string_view, std::size_t> last_of_suite_;
};

bool is_service(const PlannedJob& job);

/// Whether a claim of this origin keeps only other runs of the project away, and no job of its own run.
bool separates_runs(std::string_view origin);

}  // namespace interlock
