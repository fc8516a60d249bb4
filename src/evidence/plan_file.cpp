#include "evidence/plan_file.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "evidence/fragments.hpp"

namespace interlock {
namespace {

constexpr const char* kPlanSchema = "interlock.plan.v1";
constexpr std::size_t kMaxPlannedJobs = 100000;

// Each list of members serves both writing and reading. A member at its default is left out of the file.
template <class Declared, class Visit>
void each_catalog_member(Declared& declared, const Visit& visit) {
  visit("program", declared.program);
  visit("owner", declared.owner);
  visit("version", declared.version);
  visit("description", declared.description);
  visit("uses", declared.uses);
  visit("file", declared.file);
  visit("line", declared.line);
}

template <class Job, class Visit>
void each_optional_member(Job& job, const Visit& visit) {
  visit("workingDirectory", job.working_directory);
  visit("after", job.after);
  visit("learnedAfter", job.learned_after);
  visit("leftOutWriters", job.left_out_writers);
  visit("runsAlone", job.runs_alone);
  visit("holdsForDependents", job.holds_for_dependents);
  visit("hasOutputs", job.has_outputs);
  visit("isolate", job.isolate);
  visit("isolateIsLearned", job.isolate_is_learned);
  visit("isLearned", job.is_learned);
  visit("sandboxGroup", job.sandbox_group);
  visit("labels", job.labels);
  visit("suites", job.suites);
  each_catalog_member(job, visit);
}

auto member_writer(Json& entry) {
  return [&entry](const char* key, const auto& value) { set_if_any(entry, key, value); };
}

auto member_reader(const Json& entry) {
  return [&entry](const char* key, auto& value) {
    if (entry.contains(key)) {
      entry[key].get_to(value);
    }
  };
}

Json planned_job_json(const PlannedJob& job) {
  Json entry;
  entry["id"] = job.id;
  entry["name"] = job.name;
  entry["kind"] = job.kind;
  entry["command"] = job.command;
  entry["digest"] = job.digest;
  entry["dependsOn"] = job.depends_on;
  entry["resources"] = claims_json(job.resources);
  each_optional_member(job, member_writer(entry));
  return entry;
}

PlannedJob planned_job_from(const Json& entry) {
  PlannedJob job{.id = entry.at("id"), .name = entry.at("name"), .kind = entry.at("kind")};
  entry.at("command").get_to(job.command);
  entry.at("digest").get_to(job.digest);
  entry.at("dependsOn").get_to(job.depends_on);
  for (const auto& claim : entry.at("resources")) {
    job.resources.push_back({claim.at("name"), claim.at("mode"), claim.value("items", std::int64_t{1}),
                             claim.value("slots", std::int64_t{0}), claim.at("origin"),
                             claim.value("inSandbox", false)});
  }
  each_optional_member(job, member_reader(entry));
  return job;
}

RunScope scope_from(const Json& entry) {
  RunScope scope{.project = entry.at("project"),
                 .workspace = entry.at("workspace"),
                 .source_dir = entry.at("sourceDir"),
                 .build_dir = entry.at("buildDir"),
                 .configuration = entry.at("configuration"),
                 .host = entry.at("host"),
                 .commit = entry.at("commit").is_null() ? "" : entry.at("commit").get<std::string>(),
                 .caller = entry.at("caller"),
                 .slots = entry.at("slots")};
  if (const auto& shard = entry.at("shard"); !shard.is_null()) {
    scope.shard = Shard{shard.at("index"), shard.at("count"), shard.at("split")};
    if (scope.shard->index < 1 || scope.shard->index > scope.shard->count ||
        scope.shard->count > kMaxShards) {
      throw Error("its shard is not one of 1 to N, with N at most 10,000");
    }
  }
  return scope;
}

RunPlan parse_plan(const fs::path& file) {
  RunPlan plan;
  const Json rest =
      read_json_in_pieces(file, {"jobs", "groups"}, [&](const std::string& key, const Json& entry) {
        if (key == "jobs" && plan.jobs.size() == kMaxPlannedJobs) {
          throw Error("it has more than the limit of 100,000 jobs");
        }
        if (key == "jobs") {
          plan.jobs.push_back(planned_job_from(entry));
        } else {
          plan.groups.push_back({.id = entry.at("id"), .name = entry.at("name")});
          each_catalog_member(plan.groups.back(), member_reader(entry));
        }
      });
  if (rest.at("schema") != kPlanSchema || rest.at("jobs") != Json::array()) {
    throw Error(fmt::format("it is not an {} document", kPlanSchema));
  }
  rest.at("runId").get_to(plan.run_id);
  plan.trace_id = checked_hex(rest.at("traceId"), 32);
  plan.parent_span_id = rest.at("parentSpanId").is_null() ? "" : checked_hex(rest.at("parentSpanId"), 16);
  plan.started_at = checked_time(rest.at("startedAtMicros"));
  plan.scope = scope_from(rest.at("scope"));
  rest.at("limitations").get_to(plan.limitations);
  rest.at("failOnFlaky").get_to(plan.fail_on_flaky);
  rest.at("selectionUnknown").get_to(plan.selection_unknown);
  return plan;
}

}  // namespace

void write_plan(std::ostream& stream, const RunPlan& plan) {
  JsonStream out(stream);
  out.member("schema", kPlanSchema);
  out.member("runId", plan.run_id);
  out.member("traceId", plan.trace_id);
  out.member("parentSpanId", text_or_null(plan.parent_span_id));
  out.member("startedAtMicros", plan.started_at);
  out.member("scope", scope_json(plan.run_id, plan.scope));
  out.member("failOnFlaky", plan.fail_on_flaky);
  out.member("selectionUnknown", plan.selection_unknown);
  out.member("limitations", plan.limitations);
  out.open_array("groups");
  for (const auto& group : plan.groups) {
    Json entry = {{"id", group.id}, {"name", group.name}};
    each_catalog_member(group, member_writer(entry));
    out.element(entry);
  }
  out.close();
  out.open_array("jobs");
  for (const auto& job : plan.jobs) {
    out.element(planned_job_json(job));
  }
  out.close();
  out.close();
}

RunPlan read_plan(const fs::path& file) {
  try {
    return parse_plan(file);
  } catch (const std::exception& error) {
    throw unreadable(file.string(), error);
  }
}

}  // namespace interlock
