#include "evidence/evidence_files.hpp"

#include <exception>

#include "evidence/embedded_json.hpp"
#include "evidence/folder.hpp"
#include "evidence/fragments.hpp"
#include "evidence/junit_file.hpp"
#include "evidence/parts.hpp"
#include "evidence/plan_file.hpp"
#include "evidence/trace_file.hpp"
#include "viewer_page.hpp"

namespace interlock {
namespace {

void replace_evidence_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  AtomicFile file(path);
  write(file.stream());
  file.commit();
}

void write_run(std::ostream& stream, const RunRecord& run) {
  JsonStream out(stream);
  out.member("schema", "interlock.run.v1");
  write_run_members(out, run, run.latest);
  out.member("exitStatus", exit_status(run));
  if (is_merged(run)) {
    out.open_array("parts");
    for (std::size_t origin = 0; origin < run.origins.size(); ++origin) {
      out.element(part_json(run, origin));
    }
    out.close();
  }
  out.open_array("jobs");
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    if (run.reports(job)) {
      out.element(outcome_json(run, job, run.latest));
    }
  }
  out.close();
  out.close();
}

std::ifstream open_report(const fs::path& path) {
  std::ifstream in(path, std::ios::binary);
  if (!in) {
    fail_on_file("read", path);
  }
  return in;
}

}  // namespace

void write_viewer(std::ostream& out, std::istream& queue, std::istream& trace) {
  std::string_view page = viewer_page();
  for (const auto& [marker, json] :
       {std::pair<std::string_view, std::istream*>{"__INTERLOCK_QUEUE__", &queue},
        {"__INTERLOCK_TRACE__", &trace}}) {
    const auto at = page.find(marker);
    out << page.substr(0, at);
    embed_json(out, *json);
    page.remove_prefix(at + marker.size());
  }
  out << page;
}

void write_plan_file(const fs::path& folder, const RunPlan& plan) {
  replace_evidence_file(folder / kPlanFile, [&](std::ostream& out) { write_plan(out, plan); });
}

void write_queue_file(const fs::path& folder, const RunRecord& run, QueueWriter& queue, Micros now) {
  replace_evidence_file(folder / kQueueFile, [&](std::ostream& out) { queue.write(out, run, now); });
}

void write_reports(const fs::path& folder, const RunRecord& run, const Catalog& catalog, QueueWriter& queue) {
  std::exception_ptr failure;
  const auto attempt = [&](const char* name, const std::function<void(std::ostream&)>& write) {
    try {
      replace_evidence_file(folder / name, write);
    } catch (const std::exception&) {
      failure = failure ? failure : std::current_exception();
    }
  };
  attempt(kQueueFile, [&](std::ostream& out) { queue.write(out, run, run.latest); });
  attempt(kTraceFile, [&](std::ostream& out) { write_trace(out, run, catalog); });
  attempt(kReportFile, [&](std::ostream& out) {
    auto queue_text = open_report(folder / kQueueFile);
    auto trace_text = open_report(folder / kTraceFile);
    write_viewer(out, queue_text, trace_text);
  });
  if (run.finished()) {
    attempt(kJunitFile, [&](std::ostream& out) { write_junit(out, run, folder); });
    attempt(kRunFile, [&](std::ostream& out) { write_run(out, run); });
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

Catalog catalog_from(const CatalogSource& source, const RunPlan& plan) {
  try {
    return source ? source(plan) : Catalog{};
  } catch (const std::exception& error) {
    return {.limitations = {std::string("There is no catalog: ") + error.what()}};
  }
}

}  // namespace interlock
