#include "report/missing_reports.hpp"

#include <sstream>

#include "evidence/evidence_files.hpp"
#include "evidence/folder.hpp"
#include "evidence/trace_file.hpp"

namespace interlock {

std::optional<std::string> missing_report(const fs::path& folder, const fs::path& file) {
  const auto name = file.lexically_relative(folder);
  if ((name != kQueueFile && name != kTraceFile && name != kReportFile) || fs::exists(folder / kRunFile)) {
    return std::nullopt;
  }
  const auto run = read_run(folder);
  std::stringstream queue;
  std::stringstream trace;
  QueueWriter().write(queue, run, run.latest);
  write_trace(trace, run, {.limitations = {"There is no catalog: the run did not finish its evidence."}});
  if (name != kReportFile) {
    return std::move(name == kQueueFile ? queue : trace).str();
  }
  std::ostringstream page;
  write_viewer(page, queue, trace);
  return std::move(page).str();
}

}  // namespace interlock
