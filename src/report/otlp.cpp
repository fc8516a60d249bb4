#include <fmt/format.h>

#include "evidence/json_stream.hpp"
#include "evidence/spans.hpp"
#include "report/exports.hpp"

namespace interlock {
namespace {

constexpr int kSpanKindInternal = 1;
constexpr int kStatusCodeError = 2;

// OTLP/JSON writes 64-bit integers as strings. An empty text is left out.
class Attributes {
 public:
  Attributes& text(const char* key, std::string_view value) {
    return value.empty() ? *this : add(key, {{"stringValue", value}});
  }

  template <class Integer>
  Attributes& integer(const char* key, Integer value) {
    return add(key, {{"intValue", std::to_string(value)}});
  }

  Attributes& real(const char* key, double value) { return add(key, {{"doubleValue", value}}); }

  Attributes& texts(const char* key, const Strings& values) {
    Json list;
    for (const auto& value : values) {
      list["arrayValue"]["values"].push_back({{"stringValue", value}});
    }
    return values.empty() ? *this : add(key, list);
  }

  const Json& json() const { return list_; }

 private:
  Attributes& add(const char* key, const Json& value) {
    list_.push_back({{"key", key}, {"value", value}});
    return *this;
  }

  Json list_ = Json::array();
};

std::string unix_nanos(Micros wall) {
  return fmt::format("{}", static_cast<std::uint64_t>(wall) * 1000);
}

Json span_attributes(const Span& span) {
  Strings claims;
  for (const auto& claim : span.declared.resources) {
    claims.push_back(fmt::format("{} ({})", claim.name, claim.mode));
  }
  Attributes attributes;
  attributes.text("interlock.job.id", span.declared.id)
      .text("interlock.job.state", state_name(span.end.state))
      .text("interlock.job.owner", span.declared.owner)
      .text("interlock.job.version", span.declared.version)
      .text("interlock.executable.digest", span.executable_digest)
      .text("interlock.span.status", span.status)
      .integer("interlock.attempt", span.attempt.number)
      .real("interlock.queue_ms", milliseconds(span.attempt.queue_time))
      .real("interlock.cpu_ms", milliseconds(span.end.cpu_time))
      .integer("interlock.peak_memory_bytes", span.end.peak_memory_bytes)
      .texts("interlock.claims", claims);
  if (span.end.exit_code) {
    attributes.integer("process.exit.code", *span.end.exit_code);
  }
  return attributes.json();
}

Json wait_event(const Wait& wait, Micros now) {
  Attributes attributes;
  attributes.text("interlock.wait.kind", wait_kind_name(wait.cause.kind))
      .text("interlock.wait.resource", wait.cause.resource)
      .real("interlock.wait.ms", milliseconds(wait.length(now)))
      .text("interlock.holder.run_id", wait.cause.holder.run_id)
      .text("interlock.holder.job", wait.cause.holder.job)
      .text("interlock.holder.workspace", wait.cause.holder.workspace);
  return {{"name", "interlock.wait"},
          {"timeUnixNano", unix_nanos(wait.started_at)},
          {"attributes", attributes.json()}};
}

Json otlp_span(const RunRecord& run, const Span& span) {
  Json entry = {{"traceId", run.plan.trace_id},
                {"spanId", span.attempt.start.span_id},
                {"name", span.declared.name},
                {"kind", kSpanKindInternal},
                {"startTimeUnixNano", unix_nanos(span.attempt.started_at)},
                {"endTimeUnixNano", unix_nanos(span.attempt.ended_at)},
                {"attributes", span_attributes(span)}};
  set_if_any(entry, "parentSpanId", span.origin.parent_span_id);
  for (const Wait* wait : waits_before(run.jobs[span.job], span.attempt)) {
    entry["events"].push_back(wait_event(*wait, run.latest));
  }
  for (const auto& link : span.links) {
    entry["links"].push_back(
        {{"traceId", run.plan.trace_id},
         {"spanId", link.attempt->start.span_id},
         {"attributes", Attributes().text("interlock.prerequisite", run.plan.jobs[link.job].id).json()}});
  }
  if (!is_green(span.end.state)) {
    entry["status"] = {{"code", kStatusCodeError}, {"message", state_name(span.end.state)}};
  }
  return entry;
}

Json otlp_resource(const RunOrigin& origin) {
  Attributes attributes;
  attributes.text("service.name", origin.scope.project.empty() ? "interlock" : origin.scope.project)
      .text("host.name", origin.scope.host)
      .text("interlock.run.id", origin.run_id)
      .text("interlock.workspace", origin.scope.workspace)
      .text("interlock.commit", origin.scope.commit)
      .text("interlock.caller", origin.scope.caller);
  if (const auto& shard = origin.scope.shard) {
    attributes.integer("interlock.shard.index", shard->index).integer("interlock.shard.count", shard->count);
  }
  return {{"attributes", attributes.json()}};
}

}  // namespace

void write_otlp(std::ostream& stream, const RunRecord& run) {
  std::vector<std::vector<Span>> by_origin(run.origins.size());
  for_each_span(run, [&](const Span& span) { by_origin[span.attempt.origin].push_back(span); });
  JsonStream out(stream);
  out.open_array("resourceSpans");
  for (std::size_t origin = 0; origin < run.origins.size(); ++origin) {
    out.open_object();
    out.member("resource", otlp_resource(run.origins[origin]));
    out.open_array("scopeSpans");
    out.open_object();
    out.member("scope", {{"name", "interlock"}});
    out.open_array("spans");
    for (const auto& span : by_origin[origin]) {
      out.element(otlp_span(run, span));
    }
    for (int level = 0; level < 4; ++level) {
      out.close();
    }
  }
  out.close();
  out.close();
}

}  // namespace interlock
