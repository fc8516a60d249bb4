#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/file.hpp"

namespace interlock {

/// The runs that a server shows: one folder, or each run that was a build tree's latest while it served.
/// A page names its run in every request, so that it never gets the queue or the logs of a later one.
class ServedRuns {
 public:
  /// `find_latest` may be empty, and may throw. Throws Error if it is given and `first` has no readable plan.
  ServedRuns(const fs::path& first, std::function<fs::path()> find_latest);

  /// Moves on to a newer run, once that has a report to show.
  void look_for_newer();

  /// Empty if only one folder is served.
  const std::string& latest_id() const { return latest_id_; }

  /// The folder of a run that has been served. An empty ID stands for the latest.
  std::optional<fs::path> folder_of(const std::string& run_id) const;

 private:
  void take(const fs::path& folder);

  std::function<fs::path()> find_latest_;
  fs::path latest_;
  std::string latest_id_;
  fs::file_time_type planned_at_;  ///< Tells apart two runs that were given the same folder
  std::map<std::string, fs::path> folders_;
};

}  // namespace interlock
