#include "evidence/fragments.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "evidence/failed_beside.hpp"
#include "evidence/sandboxes.hpp"

namespace interlock {

Json scope_json(const std::string& run_id, const RunScope& scope) {
  Json shard;
  if (scope.shard) {
    shard = {{"index", scope.shard->index}, {"count", scope.shard->count}, {"split", scope.shard->split}};
  }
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
          {"shard", shard}};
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

Json wait_json(const Wait& wait, Micros now) {
  Json entry;
  entry["resource"] = wait.cause.resource;
  entry["ms"] = milliseconds(wait.length(now));
  entry["startedAt"] = iso_time(wait.started_at);
  entry["kind"] = wait_kind_name(wait.cause.kind);
  entry["holder"] = holder_json(wait.cause.holder);
  return entry;
}

Json granted_json(const std::vector<GrantedItems>& granted) {
  Json list = Json::array();
  for (const auto& grant : granted) {
    list.push_back({{"resource", grant.resource}, {"items", grant.items}});
  }
  return list;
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
  if (Json sandbox = sandbox_json(run, index); !sandbox.is_null()) {
    entry["sandbox"] = std::move(sandbox);
  }
  if (const auto failure = failure_beside(job)) {
    entry["failedBeside"] = {{"attempt", failure->attempt - job.attempts.data() + 1},
                             {"state", state_name(failure->attempt->end->state)},
                             {"beside", neighbours_json(failure->attempt->end->beside)},
                             {"alone", failure->alone ? Json(state_name(*failure->alone)) : Json()},
                             {"learnCommand", learn_command(run, *failure)}};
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
