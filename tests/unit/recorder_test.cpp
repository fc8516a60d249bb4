#include "evidence/recorder.hpp"

#include <sstream>

#include "base/json.hpp"
#include "catch.hpp"
#include "evidence/folder.hpp"
#include "evidence/summary.hpp"
#include "evidence/trace_file.hpp"
#include "made_up_run.hpp"

using namespace interlock;
using namespace interlock::made_up;

namespace {

// One of each event: a service, a retried job that waited, an error and a job that it blocks.
void record_varied_run(const fs::path& folder) {
  auto planned = plan({"server", "</script>\x1b[2J", "missing", "after"});
  planned.jobs[1].depends_on = {"test:server"};
  planned.jobs[1].resources.push_back({"host:gpu", "counted", 2, 25, "declared"});
  planned.jobs[1].version = "1.2";
  planned.groups.push_back({.id = "program:p", .name = "p", .owner = "graphics"});
  planned.scope.shard = Shard{1, 2, "split"};
  Recorder recorder(folder, planned);
  for (const auto& event : {started(0, 0),
                            requested(1, 1),
                            waiting(1, 1, "host:gpu", {"run-b", "bench", "/src/b"}),
                            started(4, 1),
                            ended(5, 1, JobState::Failed),
                            started(5, 1, 2),
                            {at(5), event::Digested{0, "abc"}},
                            ended(7, 1),
                            ended(8, 0),
                            {at(9), event::Released{0}},
                            started(9, 2),
                            ended(9, 2, JobState::Errored),
                            {at(9), event::Settled{3, JobState::Blocked, "missing errored", 2}}}) {
    recorder.record(event);
  }
  recorder.finish(at(10), event::Ending::Completed, "");
}

}  // namespace

TEST_CASE("the evidence says what waited, what was retried and what never started") {
  const ScratchFolder folder;
  record_varied_run(folder.path());
  const auto jobs = read_json(folder.path() / kQueueFile)["jobs"];
  CHECK(jobs[1]["queueMs"] == 3000);
  CHECK(jobs[1]["runMs"] == 3000);
  CHECK(jobs[1]["flaky"] == true);
  CHECK(jobs[1]["waits"][0]["holder"]["job"] == "bench");
  CHECK(jobs[2]["attempts"] == 0);
  CHECK(jobs[2]["spanIds"].empty());
  CHECK(jobs[3]["rootCause"] == "test:missing");
  const auto spans = read_json(folder.path() / kTraceFile)["spans"];
  REQUIRE(spans.size() == 3);
  CHECK(spans[2]["attempt"] == 2);
  CHECK(spans[2]["links"][0]["spanId"] == spans[0]["spanId"]);
  CHECK(spans[2]["revision"]["executableDigest"] == "abc");
  CHECK(read_json(folder.path() / kRunFile)["status"] == "failed");
}

TEST_CASE("content stays in the plan, and names stay text") {
  const ScratchFolder folder;
  record_varied_run(folder.path());
  CHECK(contains(read_file(folder.path() / kPlanFile), "secret-argument"));
  for (const char* name : {kQueueFile, kTraceFile, kRunFile, kJournalFile, kReportFile}) {
    CHECK_FALSE(contains(read_file(folder.path() / name), "secret-"));
  }
  const auto page = read_file(folder.path() / kReportFile);
  CHECK(contains(page, "\\u003c/script>\\u001b[2J"));
  CHECK_FALSE(contains(page, "</script>\\u001b"));
  const auto summary = closing_summary(read_run(folder.path()), "out");
  CHECK(summary ==
        "Interlock: failed in 10.0 s; 4 jobs: 2 passed, 1 errored, 1 blocked\n"
        "  errored: missing (it went wrong), which blocked after\n"
        "  flaky: </script>\\x1b[2J\n"
        "Longest wait: </script>\\x1b[2J waited 3.0 s for host:gpu, held by bench (run run-b in /src/b)\n"
        "Evidence: " +
            (fs::path("out") / kReportFile).string() + "\n");
}

TEST_CASE("the plan and the journal give back the same run") {
  const ScratchFolder folder;
  record_varied_run(folder.path());
  const auto run = read_run(folder.path());
  std::ostringstream queue;
  QueueWriter().write(queue, run, run.latest);
  std::ostringstream trace;
  write_trace(trace, run, {});
  CHECK(plan_json(run.plan) == read_file(folder.path() / kPlanFile));
  CHECK(queue.str() == read_file(folder.path() / kQueueFile));
  CHECK(trace.str() == read_file(folder.path() / kTraceFile));
}

TEST_CASE("more than 10,000 events are cut from the middle, and every final state is right") {
  constexpr std::size_t kJobs = 3500;
  Strings names;
  for (std::size_t job = 0; job < kJobs; ++job) {
    names.push_back(std::to_string(job));
  }
  const ScratchFolder folder;
  Recorder recorder(folder.path(), plan(names));
  for (std::size_t job = 0; job < kJobs; ++job) {
    recorder.record(requested(1, job));
    recorder.record(started(1, job));
    if (job == kJobs - 100) {
      recorder.refresh();
    }
    recorder.record(ended(1, job, job % 7 == 0 ? JobState::Failed : JobState::Skipped));
  }
  recorder.finish(at(2), event::Ending::Completed, "");
  const auto queue = read_json(folder.path() / kQueueFile);
  CHECK(queue["events"].size() == 10000);
  CHECK(queue["omittedEvents"] == 500);
  CHECK(queue["events"][4999]["sequence"] == 5000);
  CHECK(queue["events"][5000]["sequence"] == 5501);
  std::size_t right = 0;
  for (std::size_t job = 0; job < kJobs; ++job) {
    right += queue["jobs"][job]["state"] == (job % 7 == 0 ? "failed" : "skipped") ? 1 : 0;
  }
  CHECK(right == kJobs);
}

TEST_CASE("abandoned evidence is finished once, past a torn line") {
  const ScratchFolder folder;
  {
    Recorder recorder(folder.path(), plan({"done", "running", "waiting", "pending"}));
    for (const auto& event : {started(0, 0), ended(1, 0), started(1, 1), requested(1, 2)}) {
      recorder.record(event);
    }
    CHECK_FALSE(read_run(folder.path()).finished());
  }
  std::ofstream(folder.path() / kJournalFile, std::ios::app) << R"({"at":17,"eve)";
  CHECK(status_name(read_run(folder.path())) == "failed");
  {
    const LiveFolder warden(folder.path());
    CHECK_FALSE(read_run(folder.path()).finished());
  }
  finish_abandoned(folder.path(), "the coordinator died");
  finish_abandoned(folder.path(), "again");
  const auto run = read_run(folder.path());
  CHECK(run.reason == "the coordinator died");
  CHECK(state_counts_text(run) == "4 jobs: 1 passed, 2 cancelled, 1 not-run");
  CHECK(exit_status(run) == 1);
  const auto trace = read_json(folder.path() / kTraceFile);
  CHECK(trace["spans"].size() == 1);
  CHECK(trace["retention"]["unfinishedAttempts"] == 1);
}

TEST_CASE("a file that cannot be written breaks the run, and the other files say so") {
  const ScratchFolder folder;
  Recorder recorder(folder.path(), plan({"a"}));
  recorder.record(started(0, 0));
  recorder.record(ended(1, 0));
  fs::remove(folder.path() / kTraceFile);
  fs::create_directories(folder.path() / kTraceFile / "in-the-way");
  CHECK(contains(thrown_by([&] { recorder.finish(at(2), event::Ending::Completed, ""); }), kTraceFile));
  CHECK(exit_status(recorder.run()) == 1);
  CHECK(read_json(folder.path() / kRunFile)["status"] == "failed");
  CHECK(contains(read_file(folder.path() / kJunitFile), "<error "));
}

TEST_CASE("a deleted folder is noticed, and the run in memory stays true", "[deletes-open-files]") {
  const ScratchFolder folder;
  Recorder recorder(folder.path(), plan({"a"}));
  fs::remove_all(folder.path());
  recorder.record(started(0, 0));
  CHECK_THROWS(recorder.refresh());
  CHECK_THROWS(recorder.finish(at(1), event::Ending::Broken, "no evidence"));
  CHECK(recorder.run().jobs[0].state == JobState::Cancelled);
}

TEST_CASE("a damaged journal is refused with its line") {
  const ScratchFolder folder;
  { const Recorder recorder(folder.path(), plan({"a"})); }
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"at":1,"event":"requested","job":1})", "the plan has 1"},
      {R"({"at":1,"event":"requested","job":-1})", "whole number"},
      {R"({"at":1e300,"event":"requested","job":0})", "microseconds"},
      {R"({"at":1,"event":"exploded"})", "expected one of"},
      {R"({"at":1,"event":"settled","job":0,"state":"running"})", "cannot end as running"},
      {R"({"at":1,"event":"settled","job":0,"state":"blocked","rootCause":9})", "job 9"},
      {R"({"at":1,"event":"started","job":0,"spanId":"00000000000000a1","log":"logs/../../x"})",
       "outside logs/"},
      {std::string(65, '[') + std::string(65, ']'), "64 levels"}};
  for (const auto& [line, cause] : cases) {
    write_file(folder.path() / kJournalFile, line + "\n");
    const auto message = thrown_by([&] { read_run(folder.path()); });
    INFO(message);
    CHECK(contains(message, "journal.jsonl:1"));
    CHECK(contains(message, cause));
  }
}

TEST_CASE("a damaged plan is refused by name") {
  const ScratchFolder folder;
  for (const auto& text : Strings{"", "[]", "{}", R"({"jobs":[{}]})", std::string(100000, '[')}) {
    write_file(folder.path() / kPlanFile, text);
    CHECK(contains(thrown_by([&] { read_run(folder.path()); }), kPlanFile));
  }
  fs::resize_file(folder.path() / kPlanFile, kMaxFileBytes + 1);
  CHECK(contains(thrown_by([&] { read_run(folder.path()); }), "256 MiB"));
}

TEST_CASE("with the selection out of sight, jobs that no event names are left out") {
  auto planned = plan({"ran", "unselected"});
  planned.selection_unknown = true;
  const auto run = folded(planned, {started(0, 0), ended(1, 0), finished(1)});
  CHECK(state_counts_text(run) == "1 job: 1 passed");
  CHECK(exit_status(run) == 0);
}

TEST_CASE("a tool that was cut short has an unknown outcome, and spans past the limit are counted") {
  auto planned = plan({"tool", "test"});
  planned.jobs[0].has_outputs = true;
  const auto run = folded(planned, {started(0, 0), ended(1, 0, JobState::TimedOut), started(1, 1),
                                    ended(2, 1, JobState::TimedOut), finished(2)});
  std::ostringstream whole;
  write_trace(whole, run, {});
  CHECK(Json::parse(whole.str())["spans"][0]["status"] == "unknown");
  CHECK(Json::parse(whole.str())["spans"][1]["status"] == "failed");
  std::ostringstream cut;
  write_trace(cut, run, {}, whole.str().size() - 200);
  CHECK(Json::parse(cut.str())["retention"]["omittedSpans"] == 1);
}
