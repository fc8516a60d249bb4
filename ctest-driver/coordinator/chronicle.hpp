#pragma once

#include <future>
#include <map>
#include <string>

#include "evidence/recorder.hpp"

namespace interlock {

/// The coordinator's hand on the evidence. A failure to write is remembered instead of thrown, so that the
/// run can still end its jobs in order.
class Chronicle {
 public:
  Chronicle(fs::path folder, RunPlan plan);

  void record(const decltype(Event::what)& what);

  /// The key of this version of the program, whose digest is computed in the background.
  std::size_t note_executable(const std::string& path);

  /// Updates the live snapshot if that is due, and returns the steady time at which it is due again.
  Micros keep_current();

  void finish(event::Ending ending, const std::string& reason);

  void note_failure(const std::string& what);
  /// Empty while all is well.
  const std::string& failure() const { return failure_; }
  const RunRecord& run() const { return recorder_.run(); }
  const JobRecord& job(std::size_t step) const { return run().jobs[step]; }
  const fs::path& folder() const { return recorder_.folder(); }

 private:
  void collect_digests(bool wait);

  Recorder recorder_;
  std::string failure_;
  Micros refresh_at_ = 0;
  std::map<std::string, std::size_t> executables_;
  std::map<std::size_t, std::future<std::string>> digests_;
};

}  // namespace interlock
