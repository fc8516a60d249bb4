#include "engine_script.hpp"

using namespace interlock;
using namespace interlock::testing;

namespace {

TestDeclaration ordinary(const std::string& name, NativeFacts native = {}) {
  return declared(JobKind::Test, name, {}, std::move(native));
}

TestDeclaration suite(const std::string& name, Words words = {}) {
  words.push_back({"PARALLEL_SAFE", {"ON"}});
  return declared(JobKind::Suite, name, std::move(words));
}

const Words kDatabase{{"RESOURCES", {"host:db"}}};
constexpr const char* kWait = "waiting for host:db, held by 'rival' (run other, /src)";

Declarations fixture(Words setup_words) {
  return {{declared(JobKind::Test, "up", std::move(setup_words), {.fixtures_setup = {"f"}}),
           ordinary("use", {.fixtures_required = {"f"}}), ordinary("down", {.fixtures_cleanup = {"f"}})}};
}

Declarations served() {
  return {{declared(JobKind::Service, "web", {{"RESOURCES", {"host:port"}}}),
           suite("api", {{"DEPENDS_ON", {"web"}}}), suite("late", {{"DEPENDS_ON", {"api"}}})},
          {},
          {},
          {resource("host:port", {{"ITEMS", {"80", "81"}}})}};
}

bool claims(const Ticket& ticket, const std::string& resource) {
  return std::ranges::count(ticket.claims, resource, &Claim::resource) > 0;
}

}  // namespace

TEST_CASE("engine: a job asks, starts, and gives its lease up before it is answered") {
  EngineScript({{suite("a")}})
      .play({{"launch a", ""},
             {"wake", "request a; try a"},
             {"grant a", "start a"},
             {"pass a", "release a; answer a passed"},
             {"over a", ""},
             {"close", ""}});
}

TEST_CASE("engine: a wait is recorded once, announced once, and ends after a last look") {
  EngineScript script({{suite("a", kDatabase)}}, {.limits = {.stall = 10 * kSecond}});
  script.play({{"launch a", ""}, {"wake", "request a; try a"}, {"refuse a", "a waits for host:db"}});
  CHECK(script.engine().due() == 3 * kSecond);
  script.play({{"at 3", "try a"}, {"refuse a", "announce a"}, {"at 9", "try a"}, {"refuse a 1", ""}});
  CHECK(script.engine().due() == 19 * kSecond);
  script.play(
      {{"at 19", "try a"},
       {"refuse a 1", "last try a"},
       {"refuse a 1", fmt::format("settle a queue-timeout; release a; answer a queue-timeout (it gave up "
                                  "after 10.0 s without progress, {})",
                                  kWait)}});
  CHECK(script.engine().due() == kNever);
}

TEST_CASE("engine: a suspended run does not give up, and looks again soon") {
  EngineScript script({{suite("a", kDatabase)}}, {.limits = {.stall = kSecond}});
  script.play({{"launch a", ""},
               {"wake", "request a; try a"},
               {"refuse a", "a waits for host:db"},
               {"at 2", "try a"},
               {"suspend a", ""}});
  CHECK(script.engine().due() == 2250 * kMillisecond);
  script.play({{"at 2.5", "try a"}, {"refuse a", ""}});
}

TEST_CASE("engine: a waiter takes no slot, and gets the next one before a newcomer") {
  EngineScript({{suite("a", kDatabase), suite("b"), suite("c")}}, {.slots = 1})
      .play({{"launch a", ""},
             {"launch b", ""},
             {"launch c", ""},
             {"wake", "request a; try a"},
             {"refuse a", "a waits for host:db; request b; try b"},
             {"grant b", "start b; look a"},
             {"no-slot a", "a waits for a slot"},
             {"wake", ""},
             {"pass b", "release b; answer b passed"},
             {"wake", "try a"},
             {"grant a", "start a"}});
}

TEST_CASE("engine: the job that is next for a resource keeps a slot free, for twice a usual job's time") {
  EngineScript({{suite("a", kDatabase), suite("b"), suite("c"), suite("d")}}, {.slots = 2})
      .play({{"run b", "start b"},
             {"launch a", ""},
             {"wake", "request a; try a"},
             {"next a", "a waits for host:db"},
             {"launch c", ""},
             {"wake", "try a"},
             {"next a", "request c; try c"},
             {"grant c", "start c; look a"},
             {"next a", ""},
             {"launch d", ""},
             {"at 1", "look a"},
             {"next a", ""},
             {"pass b", "release b; answer b passed"},
             {"at 1.9", "try a"},
             {"next a", ""},
             {"at 2", "try a"},
             {"next a", "request d; try d"}});
}

TEST_CASE("engine: a retry queues again, and its failure stays if the run stops first") {
  EngineScript({{suite("a"), suite("b")}}, {.fail_fast = true})
      .play({{"run a 2", "start a"},
             {"run b", "start b"},
             {"time-out a", "release a; retry a"},
             {"wake", "request a alone; try a"},
             {"grant a", "start a"},
             {"fail a", "release a; retry a"},
             {"fail b", "release b; answer b failed (it broke)"},
             {"over b", "settle a failed; answer a failed (it broke)"}});
}

TEST_CASE("engine: a round asks to be alone only after a failure, and only if it can wait") {
  EngineScript({{suite("a")}}, {.limits = {.bound = 0}})
      .play({{"run a", "start a"},
             {"pass a", "release a; answer a passed"},
             {"launch a", ""},
             {"wake", "request a; try a"},
             {"grant a", "start a"},
             {"fail a", "release a; answer a failed (it broke)"},
             {"launch-timed a", ""},
             {"wake", "request a; try a"},
             {"grant a", "start a"},
             {"fail a", "release a; answer a failed (it broke)"},
             {"launch a", ""},
             {"wake", "request a alone; try a"},
             {"refuse a", "a waits for host:db; last try a"},
             {"refuse a",
              fmt::format(
                  "settle a queue-timeout; release a; answer a queue-timeout (its queue timeout expired {})",
                  kWait)},
             {"launch a", ""},
             {"wake", "request a; try a"}});
}

TEST_CASE("engine: the retry of a service or an orchestrator does not ask to be alone") {
  EngineScript(
      {{declared(JobKind::Service, "web"), declared(JobKind::Suite, "queue", {{"ORCHESTRATOR", {"ON"}}})}})
      .play({{"run web 1", "start web"},
             {"fail web", "release web; retry web"},
             {"wake", "request web; try web"},
             {"grant web", "start web"},
             {"launch queue 1", ""},
             {"wake", "start queue"},
             {"fail queue", "retry queue"},
             {"wake", "start queue"}});
}

TEST_CASE("engine: a retry is not offered PARALLEL_SAFE in wait lines") {
  EngineScript script({{declared(JobKind::Suite, "a")}});
  script.play({{"run a 1", "start a"}});
  CHECK(script.ticket_of("a").why_alone == WhyAlone::Declared);
  script.play({{"fail a", "release a; retry a"}, {"wake", "request a alone; try a"}});
  CHECK(script.ticket_of("a").why_alone == WhyAlone::Retry);
}

TEST_CASE("engine: a lease that is granted as the run stops is given back unused") {
  EngineScript({{suite("a"), suite("b"), suite("c")}}, {.fail_fast = true})
      .play(
          {{"run a", "start a"},
           {"fail a", "release a; answer a failed (it broke)"},
           {"launch b", ""},
           {"wake", "request b; try b"},
           {"over a", "settle b not-run; release b; answer b not-run (the run stopped at its first failure)"},
           {"grant b", ""},
           {"launch c", "settle c not-run; answer c not-run (the run stopped at its first failure)"}});
}

TEST_CASE("engine: what needs a job that the stop kept from starting is not run, and not blocked") {
  EngineScript({{suite("a"), suite("b"), suite("c", {{"DEPENDS_ON", {"b"}}}),
                 suite("d", {{"DEPENDS_ON", {"c"}}}), suite("e", {{"DEPENDS_ON", {"a"}}})}},
               {.fail_fast = true})
      .play({{"run a", "start a"},
             {"launch b", ""},
             {"fail a", "release a; answer a failed (it broke)"},
             {"over a",
              "settle e blocked; settle b not-run; answer b not-run (the run stopped at its first failure)"},
             {"over b", "settle c not-run; settle d not-run"},
             {"launch d", "settle d not-run; answer d not-run (the run stopped at its first failure)"}});
}

TEST_CASE("engine: a job that cannot be started is an error and keeps nothing") {
  EngineScript(fixture(kDatabase))
      .play({{"run up", "start up"},
             {"not-started up", "release up; settle up errored; answer up errored (no program)"},
             {"over up", "settle use blocked"}});
}

TEST_CASE("engine: nothing starts while an abandoned job is being ended, and it is not retried") {
  EngineScript({{suite("a"), suite("b")}})
      .play({{"run a 1", "start a"},
             {"kill a", "stop a"},
             {"launch b", ""},
             {"wake", ""},
             {"stopped a", "release a; answer a timed-out (the timer)"},
             {"wake", "request b; try b"},
             {"kill b", "settle b timed-out; release b; answer b timed-out (the timer)"}});
}

TEST_CASE("engine: a cancellation ends waiters and jobs, and only a pass survives it") {
  EngineScript({{suite("a"), suite("b"), suite("c"), suite("d", kDatabase)}})
      .play({{"run a", "start a"},
             {"run b", "start b"},
             {"run c", "start c"},
             {"kill c", "stop c"},
             {"launch d", ""},
             {"cancel", "settle d cancelled; answer d cancelled (Ctrl-C); stop a; stop b"},
             {"pass a", "release a; answer a passed"},
             {"fail b", "release b; answer b cancelled (Ctrl-C)"},
             {"stopped c", "release c; answer c cancelled (Ctrl-C)"}});
}

TEST_CASE("engine: a skipped or disabled prerequisite blocks all that is downstream") {
  EngineScript({{suite("a"), suite("b", {{"DEPENDS_ON", {"a"}}}), suite("c", {{"DEPENDS_ON", {"b"}}}),
                 ordinary("off", {.disabled = true}), suite("d", {{"DEPENDS_ON", {"off"}}})}})
      .play({{"wake", "settle off skipped; settle d blocked"},
             {"run a", "start a"},
             {"skip a", "release a; answer a skipped"},
             {"over a", "settle b blocked; settle c blocked"},
             {"launch c", "answer c blocked (it needs 'b', which is blocked because 'a' was skipped)"}});
}

TEST_CASE("engine: leftovers of a job with claims end at once, and then its lease") {
  EngineScript({{declared(JobKind::Test, "a", kDatabase)}})
      .play({{"run a", "start a"},
             {"leave a", "stop a; answer a passed"},
             {"over a", ""},
             {"clear a", "release a"}});
}

TEST_CASE("engine: KEEP_PROCESSES leaves processes alone, without a lease") {
  EngineScript({{declared(JobKind::Test, "a", {{"KEEP_PROCESSES", {"ON"}}})}})
      .play(
          {{"run a", "start a"}, {"leave a", "release a; answer a passed"}, {"close", ""}, {"clear a", ""}});
}

TEST_CASE("engine: an ordinary test's leftovers keep its leases until they or the run end") {
  EngineScript({{ordinary("a", {.locks = {"db"}}), ordinary("b")}})
      .play({{"run a", "start a"},
             {"leave a", "hold a revocably; answer a passed"},
             {"over a", ""},
             {"run b", "start b"},
             {"leave b", "hold b revocably; answer b passed"},
             {"clear b", "release b"},
             {"close", "stop a"},
             {"clear a", "release a"}});
}

TEST_CASE("engine: a run that may be serial claims as one until it is seen to be parallel") {
  EngineScript script({{ordinary("a"), ordinary("b")}}, {}, {.parallel = true, .may_be_serial = true});
  const auto shares_project = [&](const std::string& job) {
    const auto& claims = script.ticket_of(job).claims;
    const auto lease = std::ranges::find(claims, "|project:" + ordinary(job).project, &Claim::resource);
    REQUIRE(lease != claims.end());
    return lease->shared;
  };
  script.play({{"run a", "start a"},
               {"parallel", ""},
               {"run b", "start b"},
               {"leave a", "hold a for leftovers; answer a passed"},
               {"leave b", "hold b revocably; answer b passed"}});
  CHECK_FALSE(shares_project("a"));
  CHECK(shares_project("b"));
}

TEST_CASE("engine: a hold for leftovers can be narrowed to other claims") {
  EngineScript({{ordinary("a")}})
      .play({{"run a", "start a"},
             {"leave a", "hold a revocably; answer a passed"},
             {"narrow a host:db", "hold a revocably on host:db"},
             {"clear a", "release a"}});
}

TEST_CASE("engine: a deadlock ends leftovers only where no later test is ordered behind them") {
  EngineScript({{ordinary("a"), ordinary("b", {.depends = {"a"}})}})
      .play({{"run a", "start a"},
             {"leave a", "hold a for dependents; answer a passed"},
             {"over a", ""},
             {"deadlock a", ""},
             {"run b", "start b"},
             {"pass b", "release b; answer b passed"},
             {"over b", "hold a for leftovers"},
             {"deadlock a", ""}});
  EngineScript({{ordinary("a"), ordinary("b")}})
      .play({{"run a", "start a"},
             {"leave a", "hold a revocably; answer a passed"},
             {"deadlock a", "announce a; stop a"},
             {"deadlock a", ""},
             {"clear a", "release a"}});
  EngineScript({{ordinary("a"), declared(JobKind::Suite, "queue", {{"ORCHESTRATOR", {"ON"}}})}}, {},
               {.parallel = false})
      .play({{"run a", "start a"},
             {"leave a", "hold a for leftovers; answer a passed"},
             {"deadlock a", ""},
             {"launch queue", ""},
             {"wake", "start queue"},
             {"deadlock a", "announce a; stop a"}});
}

TEST_CASE("engine: a setup's server and lease last until the cleanup is over") {
  EngineScript script(fixture(kDatabase));
  script.play({{"run up", "start up"},
               {"leave up", "hold up for dependents; answer up passed"},
               {"over up", ""},
               {"over use missing", "settle use errored"},
               {"run down", "start down"}});
  CHECK_FALSE(claims(script.ticket_of("down"), "host:db"));
  script.play({{"pass down", "release down; answer down passed"},
               {"over down", "stop up"},
               {"clear up", "release up"}});
}

TEST_CASE("engine: a cleanup whose setup never ran takes its claims, which the run has published") {
  EngineScript script(fixture(kDatabase));
  script.play({{"over up missing", "settle up errored; settle use blocked"}, {"run down", "start down"}});
  CHECK(claims(script.ticket_of("down"), "host:db"));
  CHECK(script.engine().tickets().needs().contains("host:db"));
  script.play({{"pass down", "release down; answer down passed"}, {"over down", ""}});
  CHECK(script.engine().tickets().needs().empty());
}

TEST_CASE("engine: a hold ends when its last dependent turns out not to be launched") {
  EngineScript script(
      {{ordinary("a"), ordinary("b", {.depends = {"a"}}), ordinary("c", {.depends = {"b"}})}});
  script.play({{"run a", "start a"}, {"pass a", "hold a for dependents; answer a passed"}});
  CHECK(script.engine().jobs().passed_over_by(2) == Indexes{0, 1});
  script.play({{"over a", ""},
               {"over b missing", "settle b errored"},
               {"over c missing", "settle c errored; release a"}});
}

TEST_CASE("engine: a repeated setup's new hold is in place before the old one goes") {
  EngineScript(fixture(kDatabase))
      .play({{"run up", "start up"},
             {"pass up", "hold up for dependents; answer up passed"},
             {"run up", "start up"},
             {"leave up", "hold up for dependents; release up; answer up passed"},
             {"run up", "start up"},
             {"pass up", "hold up for dependents; answer up passed"},
             {"close", "stop up; release up"}});
}

TEST_CASE("engine: a service passes its items on, and stops after all that is downstream") {
  EngineScript(served()).play({{"launch web", ""},
                               {"wake", "request web; try web"},
                               {"grant web 81", "start web on 81"},
                               {"ready web", "hold web for dependents; answer web passed"},
                               {"launch web", "answer web passed"},
                               {"over web", ""},
                               {"run api", "start api with web on 81"},
                               {"pass api", "release api; answer api passed"},
                               {"over api", ""},
                               {"run late", "start late with web on 81"},
                               {"leave late", "stop late; answer late passed"},
                               {"over late", ""},
                               {"clear late", "release late; stop web"},
                               {"stopped web", "release web"}});
}

TEST_CASE("engine: a service that dies blocks the rest, and its lease covers the dependent that still runs") {
  EngineScript(served()).play(
      {{"run web", "start web on "},
       {"ready web", "hold web for dependents; answer web passed"},
       {"over web", ""},
       {"run api", "start api with web on "},
       {"exit web 0", "lost web failed (it exited while it was needed); settle late blocked"},
       {"pass api", "release api; answer api passed"},
       {"over api", "release web"}});
  EngineScript(served()).play(
      {{"run web", "start web on "},
       {"exit web 3", "release web; answer web failed (it exited before it was ready)"},
       {"over web", "settle api blocked; settle late blocked"}});
}
