#include "engine_script.hpp"

using namespace interlock;
using namespace interlock::testing;

namespace {

const RunFacts kIsolating{.parallel = true, .isolation = {Isolation{true, true}}};

TestDeclaration after(const std::string& name, const Strings& earlier = {}) {
  return declared(JobKind::Test, name, {{"PARALLEL_SAFE", {"ON"}}}, {.depends = earlier});
}

}  // namespace

TEST_CASE("sandboxes: a job keeps its own through retries, and it goes after the job's last process") {
  EngineScript({{after("a"), after("b")}}, {}, kIsolating)
      .play({{"run a 1", "start a in 1"},
             {"run b", "start b in 2"},
             {"fail a", "release a; retry a"},
             {"wake", "request a alone; try a"},
             {"leave b", "release b; answer b passed"},
             {"over b", ""},
             {"grant a", "start a in 1"},
             {"pass a", "release a; answer a passed"},
             {"over a", "remove 1"},
             {"clear b", "remove 2"}});
}

TEST_CASE("sandboxes: a setup that leaves something is joined, and one that leaves nothing is not") {
  const Declarations fan_out{{after("up"), after("a", {"up"}), after("b", {"up"})}};
  EngineScript(fan_out, {}, kIsolating)
      .play({{"run up", "start up in 1"},
             {"pass up", "release up; answer up passed"},
             {"over up", ""},
             {"run a", "start a in 1"},
             {"pass a", "release a; answer a passed"},
             {"over a", ""},
             {"run b", "start b in 1"},
             {"pass b", "release b; answer b passed"},
             {"over b", "remove 1"}});
  EngineScript(fan_out, {}, kIsolating)
      .play({{"run up", "start up in 1"},
             {"tidy up", "release up; answer up passed"},
             {"over up", "remove 1"},
             {"run a", "start a in 2"},
             {"run b", "start b in 3"}});
}

TEST_CASE("sandboxes: two setups of one test share, and the first is not blamed for the second's files") {
  EngineScript({{after("one"), after("two"), after("a", {"one", "two"}), after("b", {"one"})}}, {},
               kIsolating)
      .play({{"run one", "start one in 1"},
             {"run two", "start two in 1"},
             {"pass one", "release one; answer one passed"},
             {"over one", ""},
             {"tidy two", "release two; answer two passed"},
             {"over two", ""},
             {"run a", "start a in 2"},
             {"run b", "start b in 3"}});
}

TEST_CASE("sandboxes: chains beneath a setup that left nothing are apart") {
  EngineScript({{after("build"), after("up1", {"build"}), after("up2", {"build"}),
                 after("use1", {"build", "up1"}), after("use2", {"build", "up2"})}},
               {}, kIsolating)
      .play({{"run build", "start build in 1"},
             {"tidy build", "release build; answer build passed"},
             {"over build", "remove 1"},
             {"run up1", "start up1 in 2"},
             {"run up2", "start up2 in 3"},
             {"pass up1", "release up1; answer up1 passed"},
             {"pass up2", "release up2; answer up2 passed"},
             {"over up1", ""},
             {"over up2", ""},
             {"run use2", "start use2 in 3"},
             {"run use1", "start use1 in 2"}});
}

TEST_CASE("sandboxes: a cleanup whose setup left nothing follows the last user that left something") {
  const auto with = [](const std::string& name, NativeFacts native) {
    return declared(JobKind::Test, name, {{"PARALLEL_SAFE", {"ON"}}}, std::move(native));
  };
  const NativeFacts user{.fixtures_required = {"f"}};
  EngineScript({{with("up", {.fixtures_setup = {"f"}}), with("a", user), with("b", user), with("c", user),
                 with("down", {.fixtures_cleanup = {"f"}})}},
               {}, kIsolating)
      .play({{"run up", "start up in 1"},
             {"tidy up", "release up; answer up passed"},
             {"over up", "remove 1"},
             {"run a", "start a in 2"},
             {"pass a", "release a; answer a passed"},
             {"over a", ""},
             {"run b", "start b in 3"},
             {"pass b", "release b; answer b passed"},
             {"over b", "remove 2"},
             {"run c", "start c in 4"},
             {"tidy c", "release c; answer c passed"},
             {"over c", "remove 4"},
             {"run down", "start down in 3"},
             {"pass down", "release down; answer down passed"},
             {"over down", "remove 3"}});
}

TEST_CASE("sandboxes: a disabled test passes on what came before it, and joins nobody by itself") {
  const auto disabled = [](const Strings& earlier) {
    return declared(JobKind::Test, "off", {}, {.depends = earlier, .disabled = true});
  };
  EngineScript({{after("up"), disabled({"up"}), after("a", {"off"})}}, {}, kIsolating)
      .play({{"run up", "start up in 1"},
             {"pass up", "release up; answer up passed"},
             {"over up", ""},
             {"run a", "start a in 1"}});
  EngineScript({{disabled({}), after("a", {"off"}), after("b", {"off"})}}, {}, kIsolating)
      .play({{"run a", "start a in 1"}, {"run b", "start b in 2"}});
  const auto freed = declared(JobKind::Test, "b", {{"ISOLATE", {"none"}}});
  EngineScript({{after("a"), freed, disabled({"a", "b"})}}, {}, kIsolating)
      .play({{"run a", "start a in 1"}, {"run b", "start b"}});
}

TEST_CASE("sandboxes: a serial run has one, and a script has one until it is seen to be parallel") {
  const Declarations loners{{after("a"), after("b"), after("c")}};
  RunFacts facts = kIsolating;
  facts.parallel = facts.may_be_serial = GENERATE(false, true);
  EngineScript script(loners, {}, facts);
  script.play({{"run a", "start a in 1"},
               {"tidy a", "release a; answer a passed"},
               {"over a", ""},
               {"run b", "start b in 1"}});
  if (facts.may_be_serial) {
    script.play({{"parallel", ""}, {"run c", "start c in 2"}});
  }
}

TEST_CASE("sandboxes: a port's claim covers one sandbox, and other claims the machine") {
  const Words claims{{"RESOURCES", {"host:port:80", "host:db"}}};
  EngineScript script({{declared(JobKind::Test, "a", claims), declared(JobKind::Test, "b", claims)}},
                      {.run_id = "run"}, kIsolating);
  script.play({{"run a", "start a in 1"}, {"launch b", ""}, {"wake", "request b; try b"}});
  CHECK(script.ticket_of("a").claims[0].resource == "run.1|host:port:80");
  CHECK(script.ticket_of("b").claims[0].resource == "run.2|host:port:80");
  CHECK(script.ticket_of("b").claims[1].resource == "host:db");
}

TEST_CASE("sandboxes: where they are denied, the next turn waits until the last one's server is gone") {
  RunFacts facts = kIsolating;
  facts.why_no_sandbox = [](Isolation) { return "it is denied"; };
  EngineScript({{after("up"), after("use", {"up"}), after("up2"), after("use2", {"up2"})}}, {}, facts)
      .play({{"run up", "start up"},
             {"leave up", "hold up for dependents; answer up passed"},
             {"over up", ""},
             {"run use", "start use"},
             {"pass use", "release use; answer use passed"},
             {"over use", "stop up"},
             {"launch up2", ""},
             {"wake", ""},
             {"clear up", "release up"},
             {"wake", "request up2; try up2"}});
}
