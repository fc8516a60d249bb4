#include "evidence/fragments.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "evidence/failed_beside.hpp"
#include "evidence/parts.hpp"
#include "evidence/sandboxes.hpp"

namespace interlock {
namespace {

Json shard_json(const std::optional<Shard>& shard) {
  return shard ? Json{{"index", shard->index}, {"count", shard->count}, {"split", shard->split}} : Json();
}

}  // namespace

Json scope_json(const std::string& run_id, const RunScope& scope) {
  return {{"runId", run_id},
          {"project", scope.project},
          {"workspace", scope.workspace},
          {"sourceDir", scope.source_dir},
          {"buildDir", scope.build_dir},
          {"configuration", scope.configuration},
          {"host", scope.host},
          {"commit", text_or_null(scope.commit)},
          {"caller", scope.caller},
          {"slots", scope.slots},
          {"shard", shard_json(scope.shard)}};
}

// Objects made for every job are filled member by member: an initializer list costs twice as much.
Json claims_json(const std::vector<PlannedClaim>& claims) {
  Json list = Json::array();
  for (const auto& claim : claims) {
    auto& entry = list.emplace_back();
    entry["name"] = claim.name;
    entry["mode"] = claim.mode;
    entry["origin"] = claim.origin;
    if (claim.items != 1) {
      entry["items"] = claim.items;
    }
    set_if_any(entry, "slots", claim.slots);
    if (claim.is_in_sandbox) {
      entry["inSandbox"] = true;
    }
  }
  return list;
}

Json holder_json(const Holder& holder) {
  if (holder.run_id.empty() && holder.job.empty() && holder.workspace.empty()) {
    return {};
  }
  return {{"runId", holder.run_id}, {"job", holder.job}, {"workspace", holder.workspace}};
}

Json neighbours_json(const Neighbours& neighbours) {
  Json listed = Json::array();
  for (const auto& [holder, kind] : neighbours.listed) {
    auto& entry = listed.emplace_back(holder_json(holder));
    entry["kind"] = kNeighbourKindNames.at(static_cast<std::size_t>(kind));
  }
  return {{"jobs", std::move(listed)}, {"omitted", neighbours.omitted}};
}

Json wait_json(const RunRecord& run, const Wait& wait, Micros now) {
  Json entry;
  entry["resource"] = wait.cause.resource;
  entry["ms"] = milliseconds(wait.length(now));
  entry["startedAt"] = iso_time(wait.started_at);
  entry["kind"] = wait_kind_name(wait.cause.kind);
  entry["holder"] = holder_json(wait.cause.holder);
  set_part(entry, run, wait.origin);
  return entry;
}

Json held_back_json(const RunRecord& run, const std::vector<HeldBack>& held_back) {
  Json list = Json::array();
  for (const auto& held : held_back) {
    auto& entry = list.emplace_back();
    entry["resource"] = held.resource;
    entry["ms"] = milliseconds(held.length);
    entry["startedAt"] = iso_time(held.time.from);
    entry["endedAt"] = iso_time(held.time.to);
    entry["kind"] = "held-back";
    entry["holder"] = holder_json(held.holder);
    entry["others"] = held.others;
    set_part(entry, run, held.origin);
  }
  return list;
}

Json attempt_json(const RunRecord& run, const JobRecord& job, const Attempt& attempt, Micros now) {
  const bool live = job.is_running(attempt);
  Json entry;
  entry["attempt"] = attempt.number;
  entry["state"] = job.state_of(attempt);
  entry["startedAt"] = iso_time(attempt.started_at);
  entry["ms"] = milliseconds((live ? now : attempt.ended_at) - attempt.started_at);
  entry["log"] = text_or_null(attempt.start.log);
  set_if_any(entry, "silent", attempt.was_silent());
  entry["spanId"] = attempt.has_span() || live ? Json(attempt.start.span_id) : Json();
  set_part(entry, run, attempt.origin);
  return entry;
}

Json granted_json(const std::vector<GrantedItems>& granted) {
  Json list = Json::array();
  for (const auto& grant : granted) {
    list.push_back({{"resource", grant.resource}, {"items", grant.items}});
  }
  return list;
}

void set_part(Json& entry, const RunRecord& run, std::size_t origin) {
  if (is_merged(run)) {
    entry["part"] = origin;
  }
}

Json part_json(const RunRecord& run, std::size_t origin) {
  const RunRecord& part = part_record(run, origin);
  const RunScope& scope = part.plan.scope;
  const bool lost = is_lost(scope);
  std::size_t jobs = 0;
  for (std::size_t job = 0; job < part.jobs.size(); ++job) {
    jobs += part.reports(job) ? 1 : 0;
  }
  return {{"label", run.origins[origin].label},
          {"runId", part.plan.run_id},
          {"shard", shard_json(scope.shard)},
          {"host", scope.host},
          {"workspace", lost ? "" : scope.workspace},
          {"slots", scope.slots},
          {"status", status_name(part)},
          {"reason", text_or_null(part.reason)},
          {"lost", lost},
          {"jobs", jobs},
          {"startedAt", lost ? Json() : Json(iso_time(part.plan.started_at))},
          {"endedAt", lost ? Json() : Json(iso_time(part.latest))},
          {"durationMs", milliseconds(run_duration(part, part.latest))},
          {"offsetMs", milliseconds(run.origins[origin].offset)}};
}

void write_run_members(JsonStream& out, const RunRecord& run, Micros now) {
  out.member("runId", run.plan.run_id);
  out.member("traceId", run.plan.trace_id);
  out.member("status", status_name(run));
  out.member("reason", text_or_null(run.reason));
  out.member("scope", scope_json(run.plan.run_id, run.plan.scope));
  out.member("generatedAt", iso_time(now));
  out.member("startedAt", iso_time(run.plan.started_at));
  out.member("endedAt", run.finished() ? Json(iso_time(run.latest)) : Json());
  out.member("durationMs", milliseconds(run_duration(run, now)));
}

Json outcome_json(const RunRecord& run, std::size_t index, Micros now) {
  const auto& job = run.jobs[index];
  Json entry;
  entry["id"] = run.plan.jobs[index].id;
  entry["name"] = run.plan.jobs[index].name;
  entry["state"] = state_name(job.state);
  entry["reason"] = text_or_null(job.reason);
  entry["rootCause"] = job.root_cause ? Json(run.plan.jobs[*job.root_cause].id) : Json();
  entry["queueMs"] = milliseconds(job.queue_time(now));
  entry["runMs"] = milliseconds(job.run_time(now));
  entry["attempts"] = job.attempts_run();
  entry["flaky"] = job.flaky;
  entry["leaked"] = job.leaked;
  if (is_merged(run)) {
    entry["parts"] = parts_with(run, index);
  }
  if (Json sandbox = sandbox_json(run, index); !sandbox.is_null()) {
    entry["sandbox"] = std::move(sandbox);
  }
  if (const auto failure = failure_beside(job)) {
    entry["failedBeside"] = {{"attempt", failure->attempt->number},
                             {"state", state_name(failure->attempt->end->state)},
                             {"beside", neighbours_json(failure->attempt->end->beside)},
                             {"alone", failure->alone ? Json(state_name(*failure->alone)) : Json()},
                             {"learnCommand", learn_command(run, index)}};
    if (run.plan.jobs[index].is_learned) {
      entry["failedBeside"]["isLearned"] = true;
    }
  }
  return entry;
}

void write_catalog_members(JsonStream& out, const Catalog& catalog) {
  out.open_array("nodes");
  for (const auto& node : catalog.nodes) {
    Json entry;
    entry["id"] = node.id;
    entry["kind"] = node.kind;
    entry["name"] = node.name;
    set_if_any(entry, "owner", node.owner);
    set_if_any(entry, "version", node.version);
    set_if_any(entry, "description", node.description);
    set_if_any(entry, "path", node.path);
    set_if_any(entry, "type", node.type);
    out.element(entry);
  }
  out.close();
  out.open_array("edges");
  for (const auto& edge : catalog.edges) {
    Json entry;
    entry["from"] = edge.from;
    entry["to"] = edge.to;
    entry["kind"] = edge.kind;
    set_if_any(entry, "revision", edge.revision);
    set_if_any(entry, "line", edge.line);
    out.element(entry);
  }
  out.close();
}

std::string checked_hex(const Json& value, std::size_t digits) {
  auto id = value.get<std::string>();
  if (id.size() != digits || id.find_first_not_of("0123456789abcdef") != std::string::npos ||
      id.find_first_not_of('0') == std::string::npos) {
    throw Error(fmt::format("an id is not {} hex digits, or is zero", digits));
  }
  return id;
}

Micros checked_time(const Json& value) {
  constexpr std::uint64_t kLatestTime = std::uint64_t{1} << 53;
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() > kLatestTime) {
    throw Error("a time is not a whole number of microseconds from 0 to 2^53");
  }
  return value.get<Micros>();
}

}  // namespace interlock
