#pragma once

#include <string>

#include "evidence/catalog_facts.hpp"
#include "evidence/folder.hpp"
#include "evidence/journal.hpp"
#include "evidence/queue_file.hpp"
#include "evidence/queue_schedule.hpp"
#include "evidence/run_record.hpp"

namespace interlock {

/// Keeps one run's evidence folder. Every member throws if it cannot write, and run() stays true even then.
class Recorder {
 public:
  /// Writes the plan and the first snapshots, and makes logs/. The run is live until this is destroyed.
  Recorder(fs::path folder, RunPlan plan, CatalogSource catalog = {});

  /// Folds the event into run(), then appends it to the journal.
  void record(const Event& event);

  /// Replaces tool-queue.json if that is due, and otherwise keeps its time and the folder's recent.
  void refresh();

  /// Writes the final files, attempting each. If one fails the run becomes broken, the others are written
  /// again to say so, and the failure is thrown.
  void finish(Micros at, event::Ending ending, std::string reason);

  const RunRecord& run() const { return run_; }
  const fs::path& folder() const { return folder_; }

 private:
  void note_queue_written();

  fs::path folder_;
  RunRecord run_;
  CatalogSource catalog_;
  Journal journal_;
  LiveFolder live_;  ///< After journal_, which makes the file that it marks
  QueueWriter queue_;
  QueueSchedule schedule_;
  Micros touched_at_ = 0;
};

}  // namespace interlock
