#include "evidence/trace_file.hpp"

#include "evidence/abridging.hpp"
#include "evidence/fragments.hpp"
#include "evidence/spans.hpp"

namespace interlock {
namespace {

constexpr const char* kCooperativeLeases =
    "Leases are cooperative and cover one machine: they do not stop a program started outside Interlock.";
constexpr const char* kAbridgedClaims =
    "The run is large, so the automatic claims of jobs that did not wait are only in tool-plan.json.";

void add_measurements(Json& entry, const Attempt& attempt, const event::Ended& end) {
  entry["state"] = state_name(end.state);
  entry["startedAt"] = iso_time(attempt.started_at);
  entry["endedAt"] = iso_time(attempt.ended_at);
  entry["durationMs"] = milliseconds(attempt.ended_at - attempt.started_at);
  entry["cpuMs"] = milliseconds(end.cpu_time);
  entry["peakMemoryBytes"] = end.peak_memory_bytes;
  entry["argumentCount"] = attempt.start.argument_count;
  entry["argumentBytes"] = attempt.start.argument_bytes;
  entry["outputBytes"] = end.output_bytes;
  entry["exitCode"] = end.exit_code;
  entry["signal"] = end.signal;
  entry["leaked"] = end.leaked;
}

Json span_json(const RunRecord& run, const Span& span) {
  Json entry;
  entry["traceId"] = run.plan.trace_id;
  entry["spanId"] = span.attempt.start.span_id;
  entry["jobId"] = span.declared.id;
  entry["name"] = span.declared.name;
  entry["attempt"] = span.attempt.number;
  entry["log"] = text_or_null(span.attempt.start.log);
  set_part(entry, run, span.attempt.origin);
  entry["caller"] = span.origin.scope.caller;
  entry["host"] = span.origin.scope.host;
  entry["parentSpanId"] = text_or_null(span.origin.parent_span_id);
  entry["status"] = span.status;
  add_measurements(entry, span.attempt, span.end);
  auto& links = entry["links"] = Json::array();
  for (const auto& link : span.links) {
    links.push_back({{"traceId", run.plan.trace_id},
                     {"spanId", link.attempt->start.span_id},
                     {"jobId", run.plan.jobs[link.job].id}});
  }
  auto& scheduling = entry["attributes"]["scheduling"];
  scheduling["runId"] = span.origin.run_id;
  scheduling["dependsOn"] = span.declared.depends_on;
  scheduling["resources"] = claims_json(listed_claims(run, run.jobs[span.job], span.declared));
  scheduling["queueMs"] = milliseconds(span.attempt.queue_time);
  auto& revision = entry["revision"];
  revision["version"] = text_or_null(span.declared.version);
  revision["owner"] = text_or_null(span.declared.owner);
  revision["commit"] = text_or_null(span.origin.scope.commit);
  revision["executableDigest"] = text_or_null(span.executable_digest);
  return entry;
}

std::size_t unfinished_attempts(const RunRecord& run) {
  std::size_t count = 0;
  for (const auto& job : run.jobs) {
    for (const auto& attempt : job.attempts) {
      count += attempt.end ? 0 : 1;
    }
  }
  return count;
}

}  // namespace

void write_trace(std::ostream& stream, const RunRecord& run, const Catalog& catalog, std::size_t limit) {
  JsonStream out(stream);
  out.member("schema", "interlock.trace.v1");
  out.member("traceId", run.plan.trace_id);
  out.member("scope", scope_json(run.plan.run_id, run.plan.scope));
  out.member("generatedAt", iso_time(run.latest));
  Strings limitations{kCooperativeLeases};
  if (is_abridged(run)) {
    limitations.emplace_back(kAbridgedClaims);
  }
  limitations.insert(limitations.end(), run.plan.limitations.begin(), run.plan.limitations.end());
  limitations.insert(limitations.end(), catalog.limitations.begin(), catalog.limitations.end());
  out.member("limitations", limitations);
  out.open_object("catalog");
  write_catalog_members(out, catalog);
  out.close();
  std::size_t omitted = 0;
  out.open_array("spans");
  for_each_span(run, [&](const Span& span) {
    const auto text = dump_json(span_json(run, span));
    if (out.bytes_written() + text.size() > limit) {
      ++omitted;
    } else {
      out.serialised_element(text);
    }
  });
  out.close();
  out.member("retention", {{"omittedSpans", omitted}, {"unfinishedAttempts", unfinished_attempts(run)}});
  out.close();
}

Catalog read_catalog(const fs::path& file) {
  Catalog catalog;
  try {
    read_json_in_pieces(file, {"nodes", "edges", "spans"}, [&](const std::string& key, const Json& entry) {
      if (key == "nodes") {
        catalog.nodes.push_back({entry.at("id"), entry.at("kind"), entry.at("name"), entry.value("owner", ""),
                                 entry.value("version", ""), entry.value("description", ""),
                                 entry.value("path", ""), entry.value("type", "")});
      } else if (key == "edges") {
        catalog.edges.push_back({entry.at("from"), entry.at("to"), entry.at("kind"),
                                 entry.value("revision", ""), entry.value("line", 0)});
      }
    });
  } catch (const std::exception& error) {
    throw unreadable(file.string(), error);
  }
  return catalog;
}

}  // namespace interlock
