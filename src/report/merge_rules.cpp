#include "report/merge_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "evidence/folder.hpp"
#include "evidence/parts.hpp"

namespace interlock {
namespace {

std::string part_name(const MergePart& part) {
  const auto& shard = part.run.plan.scope.shard;
  return fmt::format(
      "{} in {}",
      shard ? fmt::format("shard {}/{}", shard->index, shard->count) : "run " + part.run.plan.run_id,
      part.given.string());
}

// Why a part does not belong with another; empty if it does.
std::string difference(const RunScope& ours, const RunScope& theirs) {
  const auto differs = [](const char* what, const std::string& one, const std::string& other) {
    return fmt::format("its {} is '{}', not '{}'", what, one, other);
  };
  if (ours.project != theirs.project) {
    return differs("project", ours.project, theirs.project);
  }
  if (lower_case(ours.configuration) != lower_case(theirs.configuration)) {
    return differs("configuration", ours.configuration, theirs.configuration);
  }
  if (!ours.shard || !theirs.shard) {
    return "";
  }
  if (ours.commit != theirs.commit && !ours.commit.empty() && !theirs.commit.empty()) {
    return differs("commit", ours.commit, theirs.commit);
  }
  if (ours.shard->count != theirs.shard->count || ours.shard->split != theirs.shard->split) {
    return "it comes from another split of the jobs";
  }
  return "";
}

// The part to compare the others with: the odd one out is to be named, even if it was given first.
const MergePart& typical_part(const std::vector<MergePart>& parts) {
  return *std::ranges::max_element(parts, {}, [&](const MergePart& part) {
    const auto& scope = part.run.plan.scope;
    return std::pair(scope.shard.has_value(), std::ranges::count_if(parts, [&](const MergePart& other) {
                       return difference(other.run.plan.scope, scope).empty();
                     }));
  });
}

void refuse_foreign(const MergePart& part, const MergePart& typical, const std::string& cause) {
  if (!cause.empty()) {
    throw UsageError(fmt::format("{} is foreign to {}: {}", part_name(part), part_name(typical), cause));
  }
}

void refuse_repeated(const std::vector<MergePart>& parts) {
  std::map<std::string, const MergePart*> seen;
  for (const auto& part : parts) {
    const auto& shard = part.run.plan.scope.shard;
    const auto [earlier, fresh] =
        seen.emplace(shard ? std::to_string(shard->index) : "run " + part.run.plan.run_id, &part);
    if (!fresh) {
      throw UsageError(
          fmt::format("{} is repeated: {} has it too", part_name(part), earlier->second->given.string()));
    }
  }
}

void put_in_order(std::vector<MergePart>& parts) {
  std::ranges::stable_sort(parts, {}, [](const MergePart& part) {
    const auto& scope = part.run.plan.scope;
    return std::tuple(!scope.shard, scope.shard ? Micros{scope.shard->index} : part.run.plan.started_at,
                      is_lost(scope));
  });
}

// A shard that an earlier merge lacked may have been found or run again. The parts are in order.
void drop_needless_stand_ins(std::vector<MergePart>& parts) {
  std::set<int> present;
  std::vector<MergePart> kept;
  for (auto& part : parts) {
    const auto& scope = part.run.plan.scope;
    if (!scope.shard || present.insert(scope.shard->index).second || !is_lost(scope)) {
      kept.push_back(std::move(part));
    }
  }
  parts = std::move(kept);
}

void add_lost_shards(std::vector<MergePart>& parts, int count) {
  std::set<int> present;
  for (const auto& part : parts) {
    if (const auto& shard = part.run.plan.scope.shard) {
      present.insert(shard->index);
    }
  }
  for (int index = 1; index <= count; ++index) {
    if (!present.contains(index)) {
      MergePart lost{.run = stand_in(parts.front().run.plan, index, count)};
      const Event ending{
          lost.run.latest,
          event::Finished{event::Ending::Broken, "it is lost; none of the folders has its evidence"}};
      lost.run.apply(ending);
      lost.ending = ending;
      parts.push_back(std::move(lost));
    }
  }
  put_in_order(parts);
}

// Beside shards, an unsharded run replaces their outcomes, so it must really be a rerun of them.
void refuse_false_reruns(const std::vector<MergePart>& parts) {
  std::set<std::string_view> sharded;
  Micros began = kNever;
  bool all_jobs_known = true;
  for (const auto& part : parts) {
    const auto& plan = part.run.plan;
    if (plan.scope.shard) {
      began = std::min(began, plan.started_at);
      all_jobs_known = all_jobs_known && !(is_lost(plan.scope) && plan.jobs.empty());
    } else if (plan.started_at < began) {
      refuse_foreign(part, parts.front(), "it is not a shard, and started too early to be a rerun");
    }
    for (std::size_t job = 0; job < plan.jobs.size(); ++job) {
      if (plan.scope.shard) {
        sharded.insert(plan.jobs[job].id);
      } else if (all_jobs_known && part.run.reports(job) && !sharded.contains(plan.jobs[job].id)) {
        refuse_foreign(part, parts.front(), "no shard has its job " + plan.jobs[job].id);
      }
    }
  }
}

}  // namespace

RunRecord stand_in(const RunPlan& sibling, int index, int count, std::vector<PlannedJob> jobs) {
  RunPlan plan{new_run_id(), sibling.trace_id, "", sibling.started_at, sibling.scope, std::move(jobs)};
  plan.scope.host.clear();
  plan.scope.shard = Shard{index, count, sibling.scope.shard.value_or(Shard{}).split};
  return RunRecord(std::move(plan));
}

void order_and_check(std::vector<MergePart>& parts) {
  if (parts.empty()) {
    throw UsageError("there is no evidence to merge");
  }
  put_in_order(parts);
  const auto& typical = typical_part(parts);
  for (const auto& part : parts) {
    refuse_foreign(part, typical, difference(part.run.plan.scope, typical.run.plan.scope));
    if (!part.run.finished()) {
      throw UsageError(fmt::format("{} has not finished", part_name(part)));
    }
  }
  drop_needless_stand_ins(parts);
  refuse_repeated(parts);
  if (const auto shard = parts.front().run.plan.scope.shard) {
    add_lost_shards(parts, shard->count);
    refuse_false_reruns(parts);
  }
}

}  // namespace interlock
