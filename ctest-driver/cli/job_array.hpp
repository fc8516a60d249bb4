#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "base/text.hpp"

/// Slurm, as seen through sbatch, squeue and scancel.
namespace interlock {

/// Throws UsageError if one of Slurm's programs is missing, or an option for sbatch is not the user's to
/// give.
void check_slurm_options(const Strings& options);

struct ArrayTask {
  std::string state;  ///< Slurm's word, such as "PENDING"
  int restarts = 0;
  std::string node;
  std::string reason;  ///< Why it is pending, or empty

  bool ended() const;
};

class JobArray {
 public:
  /// Submits tasks 1 to `count`, which each run `command` and write `folder`/task-<number>.log.
  /// Throws Error if sbatch refuses.
  JobArray(const fs::path& folder, int count, const Strings& options, const Strings& command);

  const std::string& id() const { return id_; }

  /// The tasks that Slurm still remembers, by number. Throws Error if it does not answer.
  std::map<int, ArrayTask> look() const;

  /// Throws Error if Slurm does not answer.
  void cancel() const;

 private:
  std::string id_;
};

}  // namespace interlock
