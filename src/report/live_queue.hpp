#pragma once

#include <optional>
#include <string>

#include "evidence/journal.hpp"
#include "evidence/queue_file.hpp"

namespace interlock {

/// The queue of a live run as it is now, from its journal. The run itself rewrites a large one only seldom.
class LiveQueue {
 public:
  /// The text of tool-queue.json. None if the file has to do: the run is ending, is being merged, or cannot
  /// be read.
  std::optional<std::string> text_for(const fs::path& folder);

 private:
  void follow(const fs::path& folder);

  fs::path folder_;
  fs::file_time_type planned_at_;  ///< Tells apart two runs that were given the same folder
  RunRecord run_;
  std::optional<JournalReader> journal_;
  QueueWriter writer_;
};

}  // namespace interlock
