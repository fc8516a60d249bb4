#include "report/merge.hpp"

#include "base/json.hpp"
#include "catch.hpp"
#include "evidence/combine.hpp"
#include "evidence/folder.hpp"
#include "evidence/parts.hpp"
#include "evidence/recorder.hpp"
#include "evidence/summary.hpp"
#include "made_up_run.hpp"
#include "report/explain.hpp"

using namespace interlock;
using namespace interlock::made_up;

namespace {

class Runs {
 public:
  // Jobs run in turn from `start`, each logging the run's ID. Without an ending the run is left unfinished.
  fs::path add(RunPlan planned, const std::vector<JobState>& states, double start = 0,
               std::optional<event::Ending> ending = event::Ending::Completed) {
    auto folder = claim_empty_folder(fresh()).path();
    planned.started_at = at(start);
    Recorder recorder(folder, planned);
    for (std::size_t job = 0; job < states.size(); ++job) {
      recorder.record(started(start++, job));
      write_file(folder / log_name(job, "job", 1), "output of " + planned.run_id);
      recorder.record(ended(start, job, states[job]));
    }
    if (ending) {
      recorder.finish(at(start), *ending, "");
    }
    return folder;
  }

  fs::path fresh() { return scratch_.path() / std::to_string(++count_); }

  std::string refusal(const std::vector<fs::path>& folders) {
    const auto into = fresh();
    auto message = thrown_by([&] { merge_evidence(folders, into); });
    CHECK_FALSE(fs::exists(into));
    return message;
  }

 private:
  ScratchFolder scratch_;
  int count_ = 0;
};

RunPlan shard_plan(const Strings& names, int index, int count, const std::string& split = "split") {
  auto planned = plan(names, "shard" + std::to_string(index));
  planned.scope.shard = Shard{index, count, split};
  return planned;
}

constexpr auto kPass = JobState::Passed;
constexpr auto kFail = JobState::Failed;

}  // namespace

TEST_CASE("among shards a job's worst outcome counts, and spans keep their host and run") {
  Runs runs;
  const auto into = runs.fresh();
  const auto whole = merge_evidence({runs.add(shard_plan({"setup", "b"}, 2, 2), {kPass, kPass}, 5),
                                     runs.add(shard_plan({"setup", "a"}, 1, 2), {kFail, kPass})},
                                    into);
  CHECK(state_counts_text(whole) == "3 jobs: 2 passed, 1 failed");
  CHECK(exit_status(whole) == 1);
  const auto spans = read_json(into / kTraceFile)["spans"];
  REQUIRE(spans.size() == 4);
  CHECK(spans[0]["host"] == "host-shard2");
  CHECK(spans[0]["attributes"]["scheduling"]["runId"] == "shard2");
  CHECK(whole.jobs[0].attempts.back().start.log == "logs/1/0-job.1.log");
  CHECK(contains(closing_summary(whole, into), "failed: setup in shard 1/2 ("));
  CHECK(contains(read_file(into / kJunitFile), "output of shard1"));
  CHECK(closing_summary(read_run(into), into) == closing_summary(whole, into));
}

TEST_CASE("the later run wins, in whatever order it is given, also over merged evidence") {
  Runs runs;
  const auto first = runs.fresh();
  merge_evidence({runs.add(shard_plan({"a"}, 1, 2), {kFail}), runs.add(shard_plan({"b"}, 2, 2), {kPass})},
                 first);
  const auto into = runs.fresh();
  const auto whole = merge_evidence({runs.add(plan({"a", "b"}, "rerun"), {kPass}, 10), first}, into);
  CHECK(exit_status(whole) == 0);
  CHECK(whole.jobs[0].flaky);
  CHECK(read_file(into / whole.jobs[0].attempts[0].start.log) == "output of shard1");
  CHECK(exit_status(merge_evidence({runs.add(plan({"a"}, "worse"), {kFail}, 20), into}, runs.fresh())) == 1);
}

TEST_CASE("a pass on a new commit is not flaky") {
  Runs runs;
  auto fixed = plan({"a"}, "fixed");
  fixed.scope.commit = "new";
  const auto into = runs.fresh();
  const auto whole = merge_evidence({runs.add(plan({"a"}), {kFail}), runs.add(fixed, {kPass}, 5)}, into);
  CHECK(exit_status(whole) == 0);
  CHECK_FALSE(whole.jobs[0].flaky);
  CHECK_FALSE(contains(read_file(into / kJunitFile), "flakyFailure"));
}

TEST_CASE("a cancelled shard cancels the whole, until a rerun completes it") {
  Runs runs;
  std::vector folders{runs.add(shard_plan({"a"}, 1, 2), {}, 0, event::Ending::Cancelled),
                      runs.add(shard_plan({"b"}, 2, 2), {kPass})};
  CHECK(exit_status(merge_evidence(folders, runs.fresh())) == 130);
  folders.push_back(runs.add(plan({"a"}, "rerun"), {kPass}, 5));
  CHECK(exit_status(merge_evidence(folders, runs.fresh())) == 0);
}

TEST_CASE("a repeated, foreign or unfinished shard is named, and nothing is written") {
  Runs runs;
  const auto one = runs.add(shard_plan({"a"}, 1, 3), {kPass}, 5);
  const auto two = runs.add(shard_plan({"b"}, 2, 3), {kPass}, 5);
  const auto three = runs.add(shard_plan({"c"}, 3, 3), {kPass}, 5);
  CHECK(contains(runs.refusal({one, two, three, two}), "shard 2/3 in " + two.string() + " is repeated"));
  const auto stranger = runs.add(shard_plan({"a"}, 1, 3, "other"), {kPass});
  CHECK(
      runs.refusal({stranger, two, three}).starts_with("shard 1/3 in " + stranger.string() + " is foreign"));
  auto elsewhere = shard_plan({"c"}, 3, 3);
  elsewhere.scope.project = "other";
  CHECK(contains(runs.refusal({one, two, runs.add(elsewhere, {kPass})}), "its project is 'other'"));
  CHECK(contains(runs.refusal({one, two, three, runs.add(plan({"z"}), {kPass}, 9)}),
                 "no shard has its job test:z"));
  CHECK(contains(runs.refusal({one, two, three, runs.add(plan({"a"}), {kPass}, 0)}),
                 "too early to be a rerun"));
  const LiveFolder live(runs.add(shard_plan({"c"}, 3, 3), {}, 0, {}));
  CHECK(contains(runs.refusal({one, two, live.path()}), "has not finished"));
  CHECK(contains(runs.refusal({one, two, three, runs.fresh()}), "is not an evidence folder"));
  CHECK(contains(runs.refusal({runs.fresh()}), "is not an evidence folder"));
}

TEST_CASE("a lost shard fails the merge whatever is rerun, until it is found") {
  Runs runs;
  const auto partial = runs.fresh();
  const auto whole = merge_evidence({runs.add(shard_plan({"a"}, 1, 2), {kPass}), runs.fresh()}, partial);
  CHECK(exit_status(whole) == 1);
  CHECK(whole.reason.starts_with("shard 2/2: it is lost"));
  CHECK(exit_status(merge_evidence({partial, runs.add(plan({"b"}, "rerun"), {kPass}, 5)}, runs.fresh())) ==
        1);
  const auto found = merge_evidence({partial, runs.add(shard_plan({"b"}, 2, 2), {kPass})}, runs.fresh());
  CHECK(exit_status(found) == 0);
  CHECK(found.origins.size() == 2);
}

TEST_CASE("the merged duration leaves out idle time and the skew between hosts") {
  const auto part = [](const std::string& host, int shard, double start, double end) {
    auto planned = shard > 0 ? shard_plan({}, shard, 2) : plan({});
    planned.scope.host = host;
    planned.started_at = at(start);
    return folded(planned, {finished(end)});
  };
  const auto seconds = [](std::vector<RunRecord> parts) {
    const auto whole = combine_runs(std::move(parts), "whole", "");
    return run_duration(whole, whole.latest) / kSecond;
  };
  CHECK(seconds({part("x", 1, 0, 10), part("y", 2, 3600, 3607)}) == 10);
  CHECK(seconds({part("x", 1, 4, 12), part("x", 2, 0, 10)}) == 12);
  CHECK(seconds({part("x", 1, 0, 10), part("x", 2, 2, 5)}) == 10);
  CHECK(seconds({part("x", 1, 0, 10), part("x", 2, 100, 107)}) == 17);
  CHECK(seconds({part("x", 0, 0, 10), part("x", 0, 900, 902), part("y", 0, 901, 904)}) == 15);
  CHECK(seconds({part("x", 1, 0, 4), part("y", 2, 3600, 3607), part("x", 0, 60, 62)}) == 9);
}

TEST_CASE("a setup that each shard ran is no retry, but a retry in one shard is flaky") {
  const auto setup_in = [](int shard, const std::vector<JobState>& states) {
    RunRecord run(shard_plan({"setup"}, shard, 2));
    double time = 0;
    for (const JobState state : states) {
      run.apply(started(time, 0));
      run.apply(ended(++time, 0, state));
    }
    run.apply(Event{at(time), event::Digested{0, "built on host " + std::to_string(shard)}});
    run.apply(finished(time));
    return run;
  };
  const auto outcome = [&](const std::vector<JobState>& one, const std::vector<JobState>& two) {
    const JobRecord job = combine_runs({setup_in(1, one), setup_in(2, two)}, "whole", "").jobs[0];
    CHECK(job.run_time(0) == static_cast<Micros>(job.attempts_run()) * kSecond);
    CHECK(job.attempts.back().number == job.attempts_run());
    return std::pair(job.attempts_run(), job.flaky);
  };
  CHECK(outcome({kPass}, {kPass}) == std::pair(std::size_t{1}, false));
  CHECK(outcome({kFail}, {kFail}) == std::pair(std::size_t{1}, false));
  CHECK(outcome({kFail, kPass}, {kPass}) == std::pair(std::size_t{2}, true));
}

TEST_CASE("each shard keeps its own delays and overlaps, and is no other run to its siblings") {
  auto first = shard_plan({"a", "b"}, 1, 2);
  first.jobs[0].resources = first.jobs[1].resources = {{.name = "host:db", .mode = "exclusive"}};
  auto second = shard_plan({"c"}, 2, 2);
  second.scope.host = first.scope.host;
  first.scope.slots = 2;
  const auto whole =
      combine_runs({folded(first, {started(0, 0), ended(2, 0), started(2, 1), ended(3, 1), finished(3)}),
                    folded(second, {waiting(0, 0, "host:gpu", {"shard1", "a", "/src/a"}), started(1, 0),
                                    ended(4, 0), finished(4)})},
                   "whole", "");
  const auto text = explain_run_text(whole, whole.latest);
  CHECK(contains(text, "shard 1/2 on host-shard1: passed in 3.0 s; 2 jobs: 2 passed"));
  CHECK(contains(text, "Shard 1/2: host:db delayed 1 job for 2.0 s, behind a (2.0 s)."));
  CHECK(contains(text, "Shard 2/2: host:gpu delayed 1 job for 1.0 s, behind a (1.0 s, shard 1/2)."));
  CHECK(contains(text, "Critical path in shard 2/2: 3.0 s running and 1.0 s waiting"));
  CHECK(contains(text, "c waited for host:gpu, held by a (shard 1/2)"));
  CHECK_FALSE(contains(explain_job_text(whole, 2, "", whole.latest), "Beside it"));
}

TEST_CASE("lost, unfinished and requeued tasks show as such, also when read back") {
  Runs runs;
  const auto into = runs.fresh();
  merge_shard_tasks({{runs.fresh(), "its task was lost", false, plan({"a"}).jobs},
                     {runs.add(shard_plan({"b"}, 2, 3), {kPass}), "its task was requeued"},
                     {runs.add(shard_plan({"c", "d"}, 3, 3), {kPass}, 0, {})}},
                    plan({}), claim_empty_folder(into).path());
  const auto whole = read_run(into);
  CHECK(state_counts_text(whole) == "4 jobs: 2 passed, 2 not-run");
  CHECK(whole.reason ==
        "shard 1/3: its task was lost, and it left no evidence that can be read; "
        "shard 2/3: its task was requeued; shard 3/3: its evidence is unfinished");
  CHECK(exit_status(whole) == 1);
  CHECK(exit_status(merge_shard_tasks({{runs.fresh(), "its task was cancelled", true}}, plan({}),
                                      claim_empty_folder(runs.fresh()).path())) == 130);
}

TEST_CASE("a rerun cannot make up for a lost shard whose jobs are unknown") {
  Runs runs;
  const auto partial = runs.fresh();
  merge_shard_tasks({{runs.add(shard_plan({"a"}, 1, 2), {kFail})}, {runs.fresh(), "its task was lost"}},
                    plan({}), claim_empty_folder(partial).path());
  const auto whole = merge_evidence({partial, runs.add(plan({"a"}, "rerun"), {kPass}, 5)}, runs.fresh());
  CHECK(state_counts_text(whole) == "1 job: 1 passed");
  CHECK(exit_status(whole) == 1);
}
