#include "report/live_queue.hpp"

#include <algorithm>
#include <chrono>
#include <sstream>

#include "evidence/combine.hpp"
#include "evidence/folder.hpp"
#include "evidence/plan_file.hpp"

namespace interlock {

void LiveQueue::follow(const fs::path& folder) {
  const auto planned_at = fs::last_write_time(folder / kPlanFile);
  if (!journal_ || folder != folder_ || planned_at != planned_at_) {
    run_ = RunRecord(read_plan(folder / kPlanFile));
    journal_.emplace(folder / kJournalFile);
    writer_ = {};
    folder_ = folder;
    planned_at_ = planned_at;
  }
  while (const auto event = journal_->next()) {
    run_.apply(*event);
  }
}

std::optional<std::string> LiveQueue::text_for(const fs::path& folder) try {
  if (!fs::exists(folder / kQueueFile) || fs::exists(folder / kPartsFolder)) {
    return std::nullopt;
  }
  follow(folder);
  if (run_.finished()) {
    return std::nullopt;
  }
  // A server may be up for days, and wall_now() falls behind whenever the machine sleeps.
  const Micros now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  std::ostringstream text;
  writer_.write(text, run_, std::max(now, run_.latest));
  return std::move(text).str();
} catch (const std::exception&) {
  journal_.reset();
  return std::nullopt;
}

}  // namespace interlock
