#include "evidence/parts.hpp"

#include <algorithm>

namespace interlock {
namespace {

Micros part_duration(const RunOrigin& origin) {
  return origin.record ? origin.record->latest - origin.record->plan.started_at : 0;
}

}  // namespace

bool is_merged(const RunRecord& run) {
  return run.origins.front().record != nullptr;
}

const RunRecord& part_record(const RunRecord& run, std::size_t origin) {
  return is_merged(run) ? *run.origins[origin].record : run;
}

std::size_t job_in_whole(const RunRecord& run, std::size_t origin, std::size_t job_in_part) {
  return is_merged(run) ? run.indexes.at(part_record(run, origin).plan.jobs[job_in_part].id) : job_in_part;
}

std::vector<std::size_t> parts_with(const RunRecord& run, std::size_t job) {
  std::vector<std::size_t> origins;
  for (std::size_t origin = 0; origin < run.origins.size(); ++origin) {
    const RunRecord& part = part_record(run, origin);
    if (const auto index = part.index_of(run.plan.jobs[job].id); index && part.reports(*index)) {
      origins.push_back(origin);
    }
  }
  return origins;
}

const RunOrigin* find_part(const RunRecord& run, const std::string& run_id) {
  const auto found = std::ranges::find(run.origins, run_id, &RunOrigin::run_id);
  return found == run.origins.end() ? nullptr : &*found;
}

bool is_lost(const RunScope& scope) {
  return scope.shard && scope.host.empty();
}

Micros run_duration(const RunRecord& run, Micros now) {
  if (!is_merged(run)) {
    return now - run.plan.started_at;
  }
  Micros duration = 0;
  for (const auto& origin : run.origins) {
    duration = std::max(duration, origin.offset + part_duration(origin));
  }
  return duration;
}

Micros time_into_run(const RunRecord& run, std::size_t origin, Micros instant) {
  return run.origins[origin].offset + instant - part_record(run, origin).plan.started_at;
}

std::size_t longest_part(const RunRecord& run) {
  return static_cast<std::size_t>(std::ranges::max_element(run.origins, {}, part_duration) -
                                  run.origins.begin());
}

std::string in_part_text(const RunRecord& run, std::size_t origin) {
  return run.origins.size() > 1 ? " in " + run.origins[origin].label : "";
}

std::string job_place_text(const RunRecord& run, std::size_t job) {
  const JobRecord& record = run.jobs[job];
  const auto agreeing = std::ranges::count_if(parts_with(run, job), [&](std::size_t origin) {
    const RunRecord& part = part_record(run, origin);
    return part.plan.scope.shard && part.jobs[part.indexes.at(run.plan.jobs[job].id)].state == record.state;
  });
  return agreeing > 1 && run.origins[record.origin].scope.shard
             ? " in " + std::to_string(agreeing) + " shards"
             : in_part_text(run, record.origin);
}

std::string holder_run_text(const RunRecord& run, const Holder& holder) {
  const RunOrigin* part = find_part(run, holder.run_id);
  if (part == nullptr) {
    return "run " + holder.run_id + " in " + holder.workspace;
  }
  return run.origins.size() > 1 ? part->label : "this run";
}

}  // namespace interlock
