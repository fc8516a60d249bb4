#include "coordinator/durations.hpp"

#include "base/digest.hpp"
#include "base/json.hpp"
#include "platform/files.hpp"

namespace interlock {
namespace {

constexpr const char* kDurationsSchema = "interlock.durations.v1";

fs::path durations_file(const LockFolder& folder, const std::string& project) {
  return folder.path / "durations" / (digest_of(project) + ".json");
}

}  // namespace

Durations recall_durations(const LockFolder& folder, const std::string& project) try {
  const auto file = durations_file(folder, project);
  if (!fs::is_regular_file(fs::symlink_status(file))) {
    return {};
  }
  auto durations = read_json(file).at("microseconds").get<Durations>();
  std::erase_if(durations,
                [](const auto& entry) { return entry.second < 0 || entry.second > 1000000 * kSecond; });
  return durations;
} catch (const std::exception&) {
  return {};
}

void remember_durations(const LockFolder& folder, const RunRecord& run) try {
  // One job has no order, and an IDE starts such runs by the dozen.
  if (run.jobs.size() < 2) {
    return;
  }
  const std::string& project = run.plan.scope.project;
  Durations durations = recall_durations(folder, project);
  if (durations.size() > 2 * kMaxJobs) {
    durations.clear();
  }
  for (std::size_t at = 0; at < run.jobs.size(); ++at) {
    const JobRecord& job = run.jobs[at];
    if (job.state == JobState::Passed && !job.attempts.empty() && run.plan.jobs[at].kind != "service") {
      const Micros took = job.attempts.back().ended_at - job.attempts.back().started_at;
      const auto [known, fresh] = durations.emplace(run.plan.jobs[at].id, took);
      known->second = (known->second + took) / 2;
    }
  }
  const auto file = durations_file(folder, project);
  const auto draft = file.parent_path() / ("next-" + random_hex(16));
  ensure_shared_folder(file.parent_path());
  ensure_shared_file(
      draft, dump_json({{"schema", kDurationsSchema}, {"project", project}, {"microseconds", durations}}));
  replace_path(draft, file);
} catch (const std::exception&) {
  return;
}

}  // namespace interlock
