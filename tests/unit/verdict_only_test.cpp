// A memory check records a verdict for each test, and no attempt.
#include <sstream>

#include "base/json.hpp"
#include "catch.hpp"
#include "evidence/folder.hpp"
#include "evidence/recorder.hpp"
#include "evidence/summary.hpp"
#include "made_up_run.hpp"
#include "report/explain.hpp"
#include "report/exports.hpp"
#include "report/merge.hpp"

using namespace interlock;
using namespace interlock::made_up;

namespace {

Event verdict(double seconds, std::size_t job, JobState state) {
  return {at(seconds), event::Settled{job, state, state == JobState::Failed ? "CTest says it failed" : ""}};
}

fs::path recorded(const fs::path& folder, const RunPlan& planned, const std::vector<Event>& events) {
  Recorder recorder(claim_empty_folder(folder).path(), planned);
  for (const auto& event : events) {
    recorder.record(event);
  }
  recorder.finish(events.back().at, event::Ending::Completed, "");
  return folder;
}

// The first job waited for another run, as a memory check may before it begins.
fs::path memory_check(const fs::path& folder) {
  auto planned = plan({"good", "bad", "skipped"});
  planned.jobs[1].depends_on = {"test:good"};
  return recorded(
      folder, planned,
      {requested(0, 0), waiting(0, 0, "host:gpu", {"run-b", "bench", "/src/b"}),
       verdict(5, 0, JobState::Passed), verdict(5, 1, JobState::Failed), verdict(5, 2, JobState::Skipped)});
}

void check_verdict_only_reports(const fs::path& folder) {
  for (const char* file : {kRunFile, kQueueFile}) {
    const auto report = read_json(folder / file);
    CHECK(report["status"] == "failed");
    Strings states;
    for (const auto& job : report["jobs"]) {
      states.push_back(job["state"]);
      CHECK(job["attempts"] == 0);
      CHECK(job["runMs"] == 0);
      CHECK(job["flaky"] == false);
    }
    CHECK(states == Strings{"passed", "failed", "skipped"});
  }
  CHECK(read_json(folder / kTraceFile)["spans"].empty());
  const auto junit = read_file(folder / kJunitFile);
  CHECK(contains(junit, R"(tests="3" failures="1" errors="0")"));
  CHECK(contains(junit, R"(<testcase name="good" classname="demo.test" time="0.000"/>)"));
  CHECK(contains(junit, R"(<failure type="failed" message="CTest says it failed">)"));
}

}  // namespace

TEST_CASE("verdicts without attempts are reported and merged, with no span") {
  const ScratchFolder scratch;
  const auto folder = memory_check(scratch.path() / "run");
  check_verdict_only_reports(folder);
  CHECK(exit_status(merge_evidence({folder}, scratch.path() / "merged")) == 1);
  check_verdict_only_reports(scratch.path() / "merged");
}

TEST_CASE("verdicts without attempts are explained and exported") {
  const ScratchFolder scratch;
  const auto run = read_run(memory_check(scratch.path() / "run"));
  CHECK(contains(closing_summary(run, "out"), "3 jobs: 1 passed, 1 failed, 1 skipped"));
  CHECK(contains(explain_run_text(run, run.latest), "failed: bad (CTest says it failed)"));
  CHECK(Json::parse(explain_run_json(run, run.latest))["rootCauses"][0]["id"] == "test:bad");
  for (const std::size_t job : {0U, 1U}) {
    const auto text = explain_job_text(run, job, "out", run.latest);
    CHECK(contains(text, "Only its verdict was recorded"));
    CHECK_FALSE(contains(text, "has not asked"));
    CHECK(Json::parse(explain_job_json(run, job, run.latest))["history"].empty());
  }
  std::ostringstream otlp;
  write_otlp(otlp, run);
  CHECK(Json::parse(otlp.str()).contains("resourceSpans"));
  CHECK_FALSE(contains(otlp.str(), "spanId"));
  std::ostringstream perfetto;
  write_perfetto(perfetto, run);
  CHECK(contains(perfetto.str(), "good waits for host:gpu"));
  CHECK_FALSE(contains(perfetto.str(), "spanId"));
}

TEST_CASE("a rerun that passes without an attempt does not make a job flaky") {
  const ScratchFolder scratch;
  auto later = plan({"a"}, "run-b");
  later.started_at = at(10);
  const auto whole = merge_evidence(
      {recorded(scratch.path() / "first", plan({"a"}), {started(0, 0), ended(1, 0, JobState::Failed)}),
       recorded(scratch.path() / "rerun", later, {verdict(11, 0, JobState::Passed)})},
      scratch.path() / "merged");
  CHECK(whole.jobs[0].state == JobState::Passed);
  CHECK_FALSE(whole.jobs[0].flaky);
}
