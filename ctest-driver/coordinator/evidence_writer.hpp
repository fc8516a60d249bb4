#pragma once

#include <future>
#include <map>
#include <string>

#include "evidence/recorder.hpp"
#include "model/planned_run.hpp"

namespace interlock {

/// Writes a run's evidence. A failure to write is remembered instead of thrown, so that the
/// run can still end its jobs in order.
class EvidenceWriter {
 public:
  /// Takes the evidence folder. Throws if it cannot.
  EvidenceWriter(const PlannedRun& run, RunPlan plan);

  void record(const decltype(Event::what)& what);

  /// The key of this version of the program, whose digest is computed in the background.
  std::size_t note_executable(const std::string& path);

  /// Updates the live snapshot if that is due, and returns the steady time at which it is due again.
  Micros keep_current();

  /// Writes the final files and prunes old evidence.
  void finish(event::Ending ending, const std::string& reason);
  /// The closing lines for the console. It also adds the run to the summary of a GitHub job.
  std::string summary() const;

  void note_failure(const std::string& what);
  /// Empty while all is well.
  const std::string& failure() const { return failure_; }
  const RunRecord& run() const { return recorder_.run(); }
  const JobRecord& job(std::size_t step) const { return run().jobs[step]; }
  const fs::path& folder() const { return recorder_.folder(); }

 private:
  void collect_digests(bool wait);

  const PlannedRun& planned_;
  Recorder recorder_;
  std::string failure_;
  Micros refresh_at_ = 0;
  std::map<std::string, std::size_t> executables_;
  std::map<std::size_t, std::future<std::string>> digests_;
};

}  // namespace interlock
