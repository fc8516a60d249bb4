#pragma once

#include "evidence/queue_file.hpp"
#include "evidence/run_record.hpp"

namespace interlock {

void write_plan_file(const fs::path& folder, const RunPlan& plan);
void write_queue_file(const fs::path& folder, const RunRecord& run, QueueWriter& queue, Micros now);

/// Writes the text of tools.html around the texts of a queue and a trace.
void write_viewer(std::ostream& out, std::istream& queue, std::istream& trace);

/// Writes the queue, the trace and the viewer and, for a finished run, junit.xml and lastly run.json.
/// Each is attempted even if another fails; the first failure is then thrown.
void write_reports(const fs::path& folder, const RunRecord& run, const Catalog& catalog, QueueWriter& queue);

/// The source's catalog. If it fails, an empty one that says so: a catalog never decides a run.
Catalog catalog_from(const CatalogSource& source, const RunPlan& plan);

}  // namespace interlock
