#include "catch.hpp"
#include "display/failures.hpp"
#include "display/result_lines.hpp"
#include "display/status_lines.hpp"
#include "made_up_run.hpp"
#include "report/job_output.hpp"

using namespace interlock;
using namespace interlock::made_up;

TEST_CASE("output is made readable") {
  CHECK(readable_output("a\r\n\n1%\r2%\r\r\nb\r", false) == "a\n\n2%\nb");
  CHECK(readable_output("\x1b[1;31mred\x1b[2J\x1b[?25l\n", false) == "red\n");
  CHECK(readable_output("\x1b[1;31mred\x1b[2J\n", true) == "\x1b[1;31mred\x1b[0m\n");
  CHECK(readable_output("\x1b]0;title\a \x1b[>4;2m \x1b[12", true) ==
        "\\x1b]0;title\\x07 \\x1b[>4;2m \\x1b[12");
  CHECK(readable_output("\x1b[", true) == "\\x1b[");
}

TEST_CASE("text is cut by characters") {
  CHECK(cut_at_end("äöüäöü", 6) == "äöüäöü");
  CHECK(cut_at_end("äöüäöü", 5) == "äö...");
  CHECK(cut_in_middle("Suite.Case/12", 9) == "Sui.../12");
  CHECK(cut_in_middle("äöüäöü", 2) == "äö");
}

TEST_CASE("the time left follows the usual times and the pace so far") {
  const UsualTimes usual(6, 10 * kSecond);
  RunRecord run = folded(plan({"a", "b", "c", "d", "e", "f"}), {started(0, 0), started(0, 1)});
  CHECK(time_left(run, usual, at(4)) == 26 * kSecond);
  CHECK(time_left(run, UsualTimes(6), at(4)) == std::nullopt);

  UsualTimes one_long = usual;
  one_long[0] = 100 * kSecond;
  CHECK(time_left(run, one_long, at(4)) == 96 * kSecond);

  for (const Event& event : {ended(10, 0), ended(10, 1)}) {
    run.apply(event);
  }
  CHECK(time_left(run, UsualTimes(6), at(10)) == 20 * kSecond);
}

TEST_CASE("a slow job is flagged again at each doubling, and a service never") {
  RunPlan planned = plan({"known", "new", "db"});
  planned.jobs[2].kind = "service";
  ResultLines lines(planned, {10 * kSecond, std::nullopt, std::nullopt}, {});
  for (std::size_t job = 0; job < 3; ++job) {
    lines.apply(started(0, job));
  }
  std::vector<std::pair<int, std::size_t>> flags;
  for (int second = 0; second < 200; ++second) {
    for (const auto& slow : lines.flag_slow_jobs(at(second))) {
      flags.emplace_back(second, slow.job);
    }
  }
  CHECK(flags == std::vector<std::pair<int, std::size_t>>{{30, 0}, {60, 0}, {60, 1}, {120, 0}, {120, 1}});
}

TEST_CASE("the status fits a terminal of any size") {
  Strings names;
  std::vector<Event> events;
  for (std::size_t job = 0; job < 30; ++job) {
    names.push_back(std::string(job * 7, 'n') + "\nä");
    events.push_back(job < 20 ? started(0, job) : waiting(0, job, "host:gpu", {"run-b", "bench", "/src/b"}));
  }
  events.push_back(ended(1, 0, JobState::Failed));
  const RunRecord run = folded(plan(names), events);
  for (const double now : {2.0, 700000.0}) {
    for (std::size_t rows = 1; rows < 20; rows += 1 + rows / 4) {
      for (std::size_t columns = 1; columns < 130; ++columns) {
        const Strings lines = status_lines(run, UsualTimes(30), at(now), {}, {columns, rows});
        REQUIRE(lines.size() < rows);
        for (const std::string& line : lines) {
          CAPTURE(line, columns);
          REQUIRE((width_of(line) < columns && line == printable(line)));
        }
      }
    }
  }
  const auto shown = join(status_lines(run, UsualTimes(30), at(2), {}, {120, 40}), "\n");
  CHECK(contains(shown, "behind bench in /src/b, for host:gpu"));
  CHECK(contains(shown, "and 13 more running, 5 more waiting"));
}

TEST_CASE("the rerun command names the failures if it can") {
  const auto rerun_of = [](const Strings& names) {
    std::vector<Event> events;
    for (std::size_t job = 0; job < names.size(); ++job) {
      events.insert(events.end(), {started(0, job), ended(1, job, JobState::Failed)});
    }
    const auto text = failures_text(folded(plan(names), events), "nowhere",
                                    NextCommands{.run = {"run"}, .for_ctest = {"--preset", "ci"}}, {}, 80);
    const auto start = text.find("Rerun: ") + 7;
    return text.substr(start, text.find('\n', start) - start);
  };
  CHECK(rerun_of({"a b", "-x"}) == "run --id 'a b' --id test:-x -- --preset ci");
  CHECK(rerun_of({"a*"}) == "run --rerun-failed -- --preset ci");
  CHECK(rerun_of({"a", "b", "c", "d", "e", "f"}) == "run --rerun-failed -- --preset ci");
}
