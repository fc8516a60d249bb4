#include <fmt/format.h>

#include <bitset>
#include <random>

#include "catch.hpp"
#include "evidence/critical_path.hpp"
#include "evidence/delays.hpp"
#include "evidence/summary.hpp"
#include "made_up_run.hpp"
#include "report/explain.hpp"
#include "report/github_summary.hpp"

using namespace interlock;
using namespace interlock::made_up;

namespace {

const Holder kBench{"run-b", "bench", "/src/b"};

// Each step as "<link> <job> ran|waited <seconds>".
Strings path_outline(const RunRecord& run) {
  const Strings links{"first", "prerequisite", "resource", "slot", "retry"};
  Strings outline;
  for (const auto& step : critical_path(run)) {
    outline.push_back(fmt::format("{} {} {} {}", links.at(static_cast<std::size_t>(step.link)),
                                  run.plan.jobs[step.job].name, step.wait != nullptr ? "waited" : "ran",
                                  (step.time.to - step.time.from) / kSecond));
  }
  return outline;
}

RunPlan plan_with_slots(const Strings& names, int slots) {
  auto planned = plan(names);
  planned.scope.slots = slots;
  return planned;
}

Event any_event(std::mt19937& random, double time, std::size_t jobs) {
  const std::size_t job = random() % jobs;
  switch (random() % 7) {
    case 0:
      return requested(time, job);
    case 1:
      return waiting(time, job, "host:gpu",
                     {random() % 2 == 0 ? "run-a" : "run-b", std::to_string(random() % jobs)});
    case 2:
      return waiting(time, job, "", {});
    case 3:
    case 4:
      return started(time, job);
    default:
      return ended(time, job, random() % 4 == 0 ? JobState::Errored : JobState::Passed);
  }
}

}  // namespace

TEST_CASE("stretches agree with counting instants one by one") {
  std::mt19937 random(5);
  const auto any_set = [&](std::bitset<64>& instants) {
    std::vector<Stretch> stretches(random() % 6);
    for (auto& stretch : stretches) {
      stretch.from = static_cast<Micros>(random() % 50);
      stretch.to = stretch.from + static_cast<Micros>(random() % 14);
      for (auto instant = stretch.from; instant < stretch.to; ++instant) {
        instants.set(static_cast<std::size_t>(instant));
      }
    }
    return Stretches(stretches);
  };
  for (int round = 0; round < 300; ++round) {
    std::bitset<64> in_one;
    std::bitset<64> in_other;
    const auto one = any_set(in_one);
    const auto other = any_set(in_other);
    auto both = one.parts();
    both.insert(both.end(), other.parts().begin(), other.parts().end());
    const auto size = [](const std::bitset<64>& instants) { return static_cast<Micros>(instants.count()); };
    REQUIRE(one.common(other).length() == size(in_one & in_other));
    REQUIRE(one.without(other).length() == size(in_one & ~in_other));
    REQUIRE(Stretches::covered(both, 2).length() == size(in_one & in_other));
    REQUIRE(one.overlap({16, 32}) == size(in_one & std::bitset<64>(0xffff0000)));
  }
}

TEST_CASE("the critical path follows prerequisites, other runs, holders, slots and retries") {
  auto planned = plan_with_slots({"build", "side", "gpu", "rival", "last"}, 2);
  planned.jobs[2].depends_on = {"test:build"};
  const auto run =
      folded(planned, {started(0, 0), started(0, 1), ended(1, 1), ended(2, 0),
                       waiting(2, 2, "host:gpu", kBench), waiting(3, 3, "host:gpu", kBench), started(5, 2),
                       waiting(5, 3, "host:gpu", {"run-a", "gpu", "/src/a"}), ended(9, 2), started(9, 3),
                       waiting(9, 4, "", {}), ended(10, 3), started(10, 4), ended(11, 4, JobState::Failed),
                       started(11, 4, 2), ended(13, 4), finished(13)});
  CHECK(path_outline(run) == Strings{"first build ran 2", "prerequisite gpu waited 3", "first gpu ran 4",
                                     "resource rival ran 1", "slot last ran 1", "retry last ran 2"});
  CHECK(critical_job_ids(run, critical_path(run)) ==
        Strings{"test:build", "test:gpu", "test:rival", "test:last"});
}

TEST_CASE("a service is on the critical path only until it was ready") {
  auto planned = plan_with_slots({"server", "client"}, 2);
  planned.jobs[0].kind = "service";
  planned.jobs[1].depends_on = {"test:server"};
  CHECK(
      path_outline(folded(planned, {started(0, 0), started(2, 1), ended(5, 1), ended(6, 0), finished(6)})) ==
      Strings{"first server ran 2", "prerequisite client ran 3"});
}

TEST_CASE("a run that ends in an expired wait has that wait on its path") {
  CHECK(path_outline(folded(plan({"a"}), {waiting(0, 0, "host:gpu", kBench),
                                          {at(7), event::Settled{0, JobState::QueueTimeout}},
                                          finished(7)})) == Strings{"first a waited 7"});
}

TEST_CASE("whatever the journal holds, the path is in order and no delay outlasts the run") {
  std::mt19937 random(11);
  for (int round = 0; round < 300; ++round) {
    auto planned = plan_with_slots({"0", "1", "2", "3"}, round % 3);
    planned.jobs[0].kind = round % 2 == 0 ? "service" : "test";
    planned.jobs[1].runs_alone = "declared";
    planned.jobs[2].depends_on = {"test:0", "test:3"};
    planned.jobs[3].after = {"test:2"};
    RunRecord run(planned);
    double time = 0;
    for (int count = 0; count < 30; ++count) {
      time += static_cast<double>(random() % 2);
      run.apply(any_event(random, time, 4));
    }
    run.apply(finished(time));
    Micros reached = kStart;
    bool ordered = true;
    for (const auto& step : critical_path(run)) {
      ordered = ordered && reached <= step.time.from && step.time.from <= step.time.to;
      reached = step.time.to;
    }
    INFO("round " << round);
    REQUIRE(ordered);
    REQUIRE(std::ranges::all_of(delays(run, run.latest), [&](const Delay& delay) {
      return delay.waited <= delay.time && delay.time <= run.latest - kStart &&
             std::ranges::all_of(delay.held_back, [&](const HeldBack& held) {
               return held.length <= held.time.to - held.time.from && held.others < 30 &&
                      held.time.to <= run.jobs[held.job].queued_at;
             });
    }));
  }
}

TEST_CASE("overlapping waits count once") {
  const auto run =
      folded(plan({"a", "b"}), {waiting(0, 0, "host:gpu", kBench), waiting(1, 1, "host:gpu", kBench),
                                started(4, 0), started(5, 1), ended(6, 0), ended(6, 1), finished(6)});
  CHECK(
      advice(run, delays(run, run.latest)) ==
      Strings{"host:gpu delayed 2 jobs for 5.0 s, behind bench (5.0 s, another run in /src/b). More items or "
              "slots, or smaller or shared claims, would shorten that."});
}

TEST_CASE("a wait at the gate is blamed on the job that lacks PARALLEL_SAFE") {
  auto planned = plan({"plain", "declared"});
  planned.jobs[1].runs_alone = "declared";
  const auto run = folded(planned, {waiting(0, 0, "host:gate", kBench, true), started(3, 0), ended(3, 0),
                                    waiting(3, 1, "host:gate", {"run-b", "innocent", "/src/b"}),
                                    started(4, 1), ended(5, 1), finished(5)});
  const auto found = delays(run, run.latest);
  REQUIRE(found.size() == 1);
  CHECK(found[0].cause == DelayCause::MissingParallelSafe);
  CHECK(contains(delay_text(run, found[0]),
                 "Add it to bench (3.0 s, another run in /src/b), declared (1.0 s),"));
}

TEST_CASE("a job that CTest held back counts only while it was ready and a slot was free") {
  const auto cost = [](int slots, const Strings& second_needs) {
    auto planned = plan_with_slots({"first", "second", "bystander"}, slots);
    planned.jobs[0].resources = planned.jobs[1].resources = {{.name = "host:db", .mode = "exclusive"}};
    planned.jobs[1].depends_on = second_needs;
    const auto run = folded(planned, {started(0, 0), started(0, 2), ended(1, 2), ended(4, 0), started(4, 1),
                                      ended(5, 1), finished(5)});
    const auto found = delays(run, run.latest);
    return found.empty() ? 0 : found[0].time / kSecond;
  };
  CHECK(cost(3, {}) == 4);
  CHECK(cost(2, {}) == 3);
  CHECK(cost(1, {}) == 0);
  CHECK(cost(3, {"test:first"}) == 0);
}

TEST_CASE("a port holds a job back only behind one in the same sandbox") {
  const auto run_in = [](std::size_t second_sandbox) {
    auto planned = plan_with_slots({"first", "second"}, 2);
    planned.jobs[0].resources =
        planned.jobs[1].resources = {{.name = "host:port:80", .mode = "exclusive", .is_in_sandbox = true}};
    const auto started_in = [](double seconds, std::size_t job, std::size_t sandbox) {
      return Event{at(seconds), event::Started{.job = job, .span_id = random_hex(16), .sandbox = sandbox}};
    };
    return folded(planned, {started_in(0, 0, 1), ended(4, 0), started_in(4, 1, second_sandbox), ended(5, 1),
                            finished(5)});
  };
  CHECK(delays(run_in(1), at(5)).at(0).time == 4 * kSecond);
  CHECK(path_outline(run_in(1)).back() == "resource second ran 1");
  CHECK(delays(run_in(2), at(5)).empty());
  CHECK(path_outline(run_in(2)).back() == "slot second ran 1");
}

TEST_CASE("the advice on a resource fits its kind, and whether it was learned") {
  const auto advice_on = [](const std::string& name, const std::string& origin) {
    auto planned = plan_with_slots({"first", "second"}, 2);
    planned.jobs[0].resources =
        planned.jobs[1].resources = {{.name = name, .mode = "exclusive", .origin = origin}};
    const auto run = folded(planned, {started(0, 0), ended(4, 0), started(4, 1), ended(5, 1), finished(5)});
    return advice(run, delays(run, run.latest)).at(0);
  };
  CHECK(contains(advice_on("host:port:80", "declared"), "More items or slots"));
  CHECK(contains(advice_on("host:port:80", "learned"), "Giving each test one of its own"));
  CHECK(contains(advice_on("listing:/data", "learned"), "no test list that folder"));
  CHECK(contains(advice_on("host:gpu", "learned"), "A declared claim on one GPU"));
}

TEST_CASE("each job that was held back says for how long and behind whom") {
  auto planned = plan_with_slots({"a", "b", "reader"}, 3);
  planned.jobs[0].resources = planned.jobs[1].resources = {{.name = "host:db", .mode = "exclusive"}};
  planned.jobs[2].resources = {{.name = "host:db", .mode = "shared"}};
  const auto run = folded(planned, {started(1, 0), ended(3, 0), started(4, 1), ended(5, 1), started(6, 2),
                                    ended(7, 2), finished(7)});
  const auto found = delays(run, run.latest);
  const auto held_back = held_back_by_job(found);
  REQUIRE(held_back.size() == found.at(0).jobs);
  const HeldBack& reader = held_back.at(2).at(0);
  CHECK((reader.time.from == at(1) && reader.time.to == at(5)));
  CHECK(contains(explain_job_text(run, 0, "", run.latest), "It did not wait"));
  CHECK(contains(explain_job_text(run, 1, "", run.latest),
                 "CTest held it back 2.0 s for host:db, held by a (this run)."));
  const auto text = explain_job_text(run, 2, "", run.latest);
  CHECK(contains(text, "CTest held it back 3.0 s for host:db, held by b and 1 more (this run)."));
  CHECK_FALSE(contains(text, "did not wait"));
}

TEST_CASE("a real failure comes before a cause that is not red, however many that blocked") {
  const auto blocked = [](std::size_t job, std::size_t by) {
    return Event{at(1), event::Settled{job, JobState::Blocked, "", by}};
  };
  const auto run = folded(plan({"skips", "x", "y", "fails"}),
                          {started(0, 0), started(0, 3), ended(1, 0, JobState::Skipped), blocked(1, 0),
                           blocked(2, 0), ended(2, 3, JobState::Failed), finished(2)});
  CHECK(root_causes(run).at(0).job == 3);
  CHECK(root_causes(run).at(1).job == 0);
  CHECK(red_jobs(run) == std::vector<std::size_t>{3, 1, 2});
}

TEST_CASE("a job that was cancelled with its run is not blamed for its dependents") {
  const auto ending_as = [](event::Ending ending) {
    return folded(plan({"a", "b"}), {started(0, 0),
                                     ended(1, 0, JobState::Cancelled),
                                     {at(1), event::Settled{1, JobState::Blocked, "", 0}},
                                     finished(1, ending)});
  };
  CHECK(state_counts_text(ending_as(event::Ending::Cancelled)) == "2 jobs: 1 cancelled, 1 not-run");
  CHECK(root_causes(ending_as(event::Ending::Cancelled)).empty());
  CHECK(root_causes(ending_as(event::Ending::Completed)).size() == 1);
}

TEST_CASE("a job is found by ID or by a name that only it has") {
  auto planned = plan({"twin", "twin", "single"});
  planned.jobs[1].id = "test:twin#2";
  const RunRecord run(planned);
  CHECK(find_job(run, "single") == 2);
  CHECK(find_job(run, "test:twin#2") == 1);
  CHECK(contains(thrown_by([&] { find_job(run, "twin"); }), "test:twin, test:twin#2"));
  CHECK(contains(thrown_by([&] { find_job(run, "singel"); }), "Did you mean 'single'?"));
}

TEST_CASE("job names stay text in a GitHub summary, which is appended") {
  const ScratchFolder folder;
  const auto file = folder.path() / "summary.md";
  write_file(file, "earlier\n");
  append_github_summary(
      folded(plan({"</code>\n\n[a](b)|`"}),
             {waiting(0, 0, "host:gpu", kBench), started(2, 0), ended(3, 0, JobState::Failed), finished(3)}),
      file);
  const auto text = read_file(file);
  CHECK(text.starts_with("earlier\n\n### Interlock: failed\n"));
  CHECK(contains(text, "<td><code>&#60;/code&#62;&#92;x0a&#92;x0a&#91;a&#93;(b)&#124;&#96;</code></td>"));
  CHECK(contains(text, "held by bench"));
  CHECK_THROWS(append_github_summary(RunRecord(plan({})), folder.path()));
}

TEST_CASE("a lease that only keeps runs apart is never blamed on a job of the same run") {
  const std::string origin = GENERATE("same-test", "same-project", "test-order");
  auto planned = plan_with_slots({"first", "second"}, 2);
  for (auto& job : planned.jobs) {
    job.resources.push_back({.name = "project:lease", .mode = "exclusive", .origin = origin});
  }
  const auto run = folded(planned, {waiting(0, 0, "project:lease", kBench), started(3, 0), ended(5, 0),
                                    started(5, 1), ended(6, 1), finished(6)});
  const auto found = delays(run, run.latest);
  REQUIRE(found.size() == 1);
  CHECK(found[0].cause == DelayCause::SameProject);
  CHECK(found[0].time == 3 * kSecond);
  CHECK(path_outline(run) == Strings{"first first waited 3", "first first ran 2", "slot second ran 1"});
}
