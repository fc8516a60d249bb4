#include "evidence/failed_beside.hpp"

#include "catch.hpp"
#include "evidence/summary.hpp"
#include "made_up_run.hpp"
#include "report/explain.hpp"

using namespace interlock;
using namespace interlock::made_up;

namespace {

const Holder kSquatter{"run-b", "squatter", "/src/b"};

Event failed_beside(double seconds, std::size_t job, Neighbours beside, JobState state = JobState::Failed) {
  return {at(seconds), event::Ended{.job = job, .state = state, .beside = std::move(beside)}};
}

Event ended_alone(double seconds, std::size_t job, JobState state) {
  return {at(seconds), event::Ended{.job = job, .state = state, .alone = true}};
}

}  // namespace

TEST_CASE("a failure is told with its neighbours, and with how the job did alone") {
  const auto told = [](JobState first, const std::vector<Event>& later) {
    auto run =
        folded(plan({"a"}), {started(0, 0), failed_beside(1, 0, {{{{"run-a", "b", "/src/a"}}}, 2}, first)});
    for (const Event& event : later) {
      run.apply(event);
    }
    return join(failure_beside_lines(run), "\n");
  };
  using enum JobState;
  CHECK(told(TimedOut, {}) == "a: timed out beside b and 2 more");
  CHECK(told(Failed, {started(1, 0), ended_alone(2, 0, Passed)}) ==
        "a: passed alone; failed beside b and 2 more");
  CHECK(told(Failed, {started(1, 0), ended_alone(2, 0, Failed)}) ==
        "a: failed alone too; failed beside b and 2 more");
  CHECK(told(Failed, {started(1, 0), ended(2, 0)}) == "a: failed beside b and 2 more");
  CHECK(told(Failed, {started(1, 0), ended_alone(2, 0, Cancelled)}) == "a: failed beside b and 2 more");
}

TEST_CASE("a summary names ten failures beside others, and counts the rest") {
  RunRecord run(plan(Strings(12, "a")));
  for (std::size_t job = 0; job < run.jobs.size(); ++job) {
    run.apply(started(0, job));
    run.apply(failed_beside(1, job, {{{kSquatter}}}));
  }
  CHECK(contains(closing_summary(run, "evidence"),
                 "a: failed beside squatter (run run-b in /src/b)\n  and 2 more failed beside others;"));
}

TEST_CASE("PARALLEL_SAFE is not advised for a job that failed beside others") {
  const bool has_company = GENERATE(false, true);
  auto planned = plan({"victim", "plain"});
  planned.scope.slots = 2;
  planned.jobs[0].runs_alone = "declared";
  planned.jobs[1].resources.push_back(
      {.name = "project:demo", .mode = "exclusive", .origin = "same-project"});
  const Holder same_job{"run-b", "victim", "/src/b"};
  const Neighbours beside{{{kSquatter, NeighbourKind::Service}}};
  const auto run =
      folded(planned, {waiting(0, 0, "host:gate", kSquatter), started(1, 0),
                       failed_beside(2, 0, has_company ? beside : Neighbours()),
                       waiting(2, 1, "host:gate", same_job, true), waiting(3, 1, "project:demo", same_job),
                       started(4, 1), ended(5, 1), finished(5)});
  for (const auto& text : {explain_run_text(run, run.latest), explain_run_json(run, run.latest),
                           explain_job_text(run, 0, "evidence", run.latest)}) {
    INFO(text);
    CHECK(contains(text, "PARALLEL_SAFE") != has_company);
    CHECK(contains(text, "interlock learn") == has_company);
  }
}
