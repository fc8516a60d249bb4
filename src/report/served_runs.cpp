#include "report/served_runs.hpp"

#include "evidence/folder.hpp"
#include "evidence/plan_file.hpp"

namespace interlock {

ServedRuns::ServedRuns(const fs::path& first, std::function<fs::path()> find_latest)
    : find_latest_(std::move(find_latest)), latest_(fs::canonical(first)) {
  if (find_latest_) {
    take(fs::canonical(first));
  }
}

void ServedRuns::look_for_newer() try {
  if (!find_latest_) {
    return;
  }
  const auto folder = fs::canonical(find_latest_());
  const bool is_new = folder != latest_ || fs::last_write_time(folder / kPlanFile) != planned_at_;
  if (is_new && (fs::exists(folder / kReportFile) || !is_live(folder))) {
    take(folder);
  }
} catch (const std::exception&) {
  // A run that is just starting has no plan yet. The next request looks again.
}

std::optional<fs::path> ServedRuns::folder_of(const std::string& run_id) const {
  if (run_id.empty() || !find_latest_) {
    return latest_;
  }
  const auto found = folders_.find(run_id);
  return found == folders_.end() ? std::nullopt : std::optional(found->second);
}

void ServedRuns::take(const fs::path& folder) {
  const auto planned_at = fs::last_write_time(folder / kPlanFile);
  latest_id_ = read_plan(folder / kPlanFile).run_id;
  planned_at_ = planned_at;
  latest_ = folder;
  std::erase_if(folders_, [&](const auto& served) { return served.second == folder; });
  folders_[latest_id_] = folder;
}

}  // namespace interlock
