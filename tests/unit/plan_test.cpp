#include <algorithm>

#include "catch.hpp"
#include "declaring.hpp"
#include "plan/claim_syntax.hpp"
#include "plan/effective_claims.hpp"
#include "plan/lanes.hpp"
#include "plan/misspelt_claims.hpp"
#include "plan/priority.hpp"
#include "plan/stagger.hpp"

using namespace interlock;
using namespace interlock::testing;

namespace {

// Without the project's gate, which has a test of its own.
std::string claims_of(const Step& step) {
  Strings texts;
  for (const auto& claim : step.claims) {
    if (!is_project_gate(claim.resource)) {
      texts.push_back((claim.shared ? "~" : "") + claim_text(claim) + (claim.kept ? "!" : ""));
    }
  }
  return join(texts, " ");
}

std::string claims_of_one(TestDeclaration test, bool parallel) {
  return claims_of(Planned({{std::move(test)}}, {.parallel = parallel}).plan.steps[0]);
}

std::string refusal_of(Declarations declarations) {
  try {
    const Planned planned(std::move(declarations));
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace

TEST_CASE("each kind of job gets its gates and automatic leases") {
  using enum JobKind;
  const Words safe{{"PARALLEL_SAFE", {"ON"}}};
  CHECK(claims_of_one(declared(Suite, "x", safe, {.run_serial = true}), true) == "~host:gate");
  CHECK(claims_of_one(declared(Tool, "x", {{"OUTPUTS", {"a"}}}), true) == "host:gate");
  CHECK(claims_of_one(declared(Test, "x", safe), true) == "~host:gate");
  CHECK(claims_of_one(declared(Service, "x"), true) == "~host:gate");
  CHECK(claims_of_one(declared(Suite, "x"), true) == "host:gate");
  CHECK(claims_of_one(declared(Test, "x"), true) == "project:sample:test:x! ~project:sample! ~host:gate");
  CHECK(claims_of_one(declared(Test, "x"), false) == "project:sample! ~host:gate");
  CHECK(claims_of_one(declared(Test, "x", {}, {.run_serial = true}), true) ==
        "project:sample:test:x! ~project:sample! project:sample project:sample:holds host:gate");
  CHECK(claims_of_one(declared(Suite, "x", {{"ORCHESTRATOR", {"ON"}}}), true).empty());
  CHECK(claims_of_one(declared(Suite, "x", safe, {.locks = {"db", "Host:GPU"}}), true) ==
        "project:sample:lock:db host:gpu ~host:gate");
}

TEST_CASE("all but services and orchestrators claim the project's gate, and never keep it") {
  using enum JobKind;
  const Graph graph =
      build_graph({{declared(Test, "gate"), declared(Suite, "safe", {{"PARALLEL_SAFE", {"ON"}}}),
                    declared(Tool, "tool"), declared(Test, "alone"), declared(Service, "web"),
                    declared(Suite, "queue", {{"ORCHESTRATOR", {"ON"}}})}},
                  {});
  Plan plan;
  for (std::size_t job = 0; job < graph.jobs.size(); ++job) {
    plan.steps.push_back({.job = &graph.jobs[job],
                          .index_in_graph = job,
                          .alone_in_project = graph.jobs[job].name == "alone",
                          .holds = true});
  }
  Mistakes mistakes;
  add_effective_claims(graph, {.parallel = true}, plan, mistakes);
  Strings gates;
  for (const Step& step : plan.steps) {
    for (const Claim& claim : step.claims) {
      if (is_project_gate(claim.resource)) {
        CHECK(claim_text(claim) == "project:sample:gate");
        CHECK_FALSE(claim.kept);
        gates.push_back((claim.shared ? "~" : "") + step.job->name);
      }
    }
  }
  CHECK(join(gates, " ") == "~gate ~safe ~tool alone");
}

TEST_CASE("a typo is told from another member of a series") {
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  const auto is_typo = [](const auto& pair) {
    return resource_one_typo_from(pair.first, {{pair.second, {}}}).has_value();
  };
  for (const auto& typo : Pairs{{"host:prot", "host:port"},
                                {"host:por", "host:port"},
                                {"host:ports", "host:port"},
                                {"host:porr", "host:port"},
                                {"host:gup", "host:gpu"},
                                {"host:gpu", "host:gpus"},
                                {"host:license", "host:licence"},
                                {"host:test_db", "host:test-db"},
                                {"host:db-1", "host:db1"},
                                {"host:prot:8080", "host:port:8080"}}) {
    INFO(typo.first);
    CHECK(is_typo(typo));
  }
  for (const auto& meant : Pairs{{"host:port", "host:port"},
                                 {"host:port:8080", "host:port:8081"},
                                 {"host:port:8018", "host:port:8081"},
                                 {"host:port:808", "host:port:8080"},
                                 {"host:db1", "host:db2"},
                                 {"host:database1", "host:database2"},
                                 {"host:port2", "host:port"},
                                 {"host:gpu", "host:cpu"},
                                 {"host:shard-a", "host:shard-b"},
                                 {"host:nodea", "host:nodeb"},
                                 {"host:sda", "host:sdb"},
                                 {"host:v1.1", "host:v11"},
                                 {"host:link:ab", "host:link:ba"},
                                 {"workspace:port", "host:port"},
                                 {"host:trop", "host:port"}}) {
    INFO(meant.first);
    CHECK_FALSE(is_typo(meant));
  }
}

TEST_CASE("two claims on one resource count as the larger") {
  const auto larger = [](const std::string& shared, const std::string& claims) {
    Policy policy;
    CHECK(
        add_keywords(policy, {.values = {{"SHARED_RESOURCES", {shared}}, {"RESOURCES", {claims}}}}).empty());
    REQUIRE(policy.claims.size() == 1);
    return claim_text(policy.claims[0]);
  };
  CHECK(larger("host:gpu", " Host:GPU=2, host:gpu=5") == "host:gpu=5");
  CHECK(larger("", "host:gpu=5;host:gpu") == "host:gpu");
  CHECK(larger("", "host:gpu*2 host:gpu=5") == "host:gpu*2");
  CHECK(larger("", "host:memory=512m host:memory=1.5GiB") == "host:memory=1536M");
}

TEST_CASE("a test that others wait on keeps its claims, and not its gates") {
  const Planned planned(
      {{declared(JobKind::Test, "setup", {{"RESOURCES", {"host:db"}}}, {.fixtures_setup = {"f"}}),
        declared(JobKind::Test, "use", {}, {.fixtures_required = {"f"}}),
        declared(JobKind::Test, "clean", {}, {.fixtures_cleanup = {"f"}})}});
  const auto& steps = planned.plan.steps;
  CHECK(claims_of(steps[0]) == "host:db! project:sample! ~host:gate");
  CHECK(steps[0].dependents == Indexes{1, 2});
  CHECK(steps[2].after == Indexes{0, 1});
  CHECK_FALSE(steps[1].holds);
}

TEST_CASE("tests that a whole run orders have one lease, which those of the widest depth share") {
  using enum JobKind;
  const Words safe{{"PARALLEL_SAFE", {"ON"}}};
  const Graph graph =
      build_graph({{declared(Test, "up", {}, {.fixtures_setup = {"f"}}),
                    declared(Test, "u1", {}, {.fixtures_required = {"f"}}),
                    declared(Test, "u2", {}, {.fixtures_required = {"f"}}),
                    declared(Test, "down", {}, {.fixtures_cleanup = {"f"}}), declared(Test, "build", safe),
                    declared(Test, "a1", {}, {.depends = {"build"}}),
                    declared(Test, "between", safe, {.depends = {"a1"}}),
                    declared(Test, "a2", {}, {.depends = {"between"}}),
                    declared(Test, "free", {}, {.depends = {"build"}})}},
                  {});
  Strings leases;
  for (std::size_t job = 0; job < graph.jobs.size(); ++job) {
    const auto claims = make_plan(graph, {job}, {.parallel = true}).steps[0].claims;
    const auto lease = std::ranges::find(claims, ClaimOrigin::TestOrder, &EffectiveClaim::origin);
    leases.push_back(lease == claims.end() ? "-"
                                           : (lease->shared ? "~" : "") + split(lease->resource, ":").back());
  }
  CHECK(join(leases, " ") == "up ~up ~up up - a1 - a1 -");
}

TEST_CASE("a cycle among tests that a run does not select leaves the rest ordered") {
  using enum JobKind;
  const Graph graph = build_graph(
      {{declared(Test, "a"), declared(Test, "b", {}, {.depends = {"a"}}),
        declared(Test, "x", {}, {.depends = {"y"}}), declared(Test, "y", {}, {.depends = {"x"}})}},
      {});
  CHECK(claims_of(make_plan(graph, {1}, {.parallel = true}).steps[0]) ==
        "project:sample:test:b! project:sample:order:a! ~project:sample! ~project:sample:test:a ~host:gate");
}

TEST_CASE("a job that conflicts with a service is ordered clear of it") {
  using enum JobKind;
  const Words port{{"RESOURCES", {"host:port"}}};
  const Planned planned(
      {{declared(Service, "web", port), declared(Suite, "api", {{"DEPENDS_ON", {"web"}}, port[0]}),
        declared(Suite, "rival", port), declared(Suite, "late", port, {.depends = {"clean"}}),
        declared(Suite, "clean", {}, {.fixtures_cleanup = {"f"}}),
        declared(Suite, "use", {{"DEPENDS_ON", {"web"}}}, {.fixtures_required = {"f"}}),
        declared(Suite, "setup", {}, {.fixtures_setup = {"f"}})}});
  const auto& steps = planned.plan.steps;
  CHECK(steps[1].claims[0].through_service);
  CHECK(steps[0].added_after == Indexes{2});
  CHECK(steps[3].added_after == Indexes{0, 1, 5});
}

TEST_CASE("services that one job needs at once must fit together") {
  using enum JobKind;
  const Words port{{"RESOURCES", {"host:port"}}};
  Declarations declarations{{declared(Service, "web", port), declared(Service, "db", port),
                             declared(Suite, "api", {{"DEPENDS_ON", {"web", "db"}}})}};
  CHECK(
      refusal_of(declarations) ==
      "CMakeLists.txt:7: service 'db': it conflicts with the service 'web' on host:port, and can run neither "
      "before that service starts nor after it stops");
  declarations.resources.push_back(resource("host:port", {{"ITEMS", {"9000..9001"}}}));
  CHECK(refusal_of(declarations) == "accepted");
}

TEST_CASE("services that take turns form a chain, unless the selection is hidden") {
  Declarations declarations;
  for (const std::string name : {"a", "b", "c", "d"}) {
    declarations.tests.push_back(declared(JobKind::Service, name, {{"RESOURCES", {"host:port"}}}));
    declarations.tests.push_back(declared(JobKind::Suite, "use-" + name, {{"DEPENDS_ON", {name}}}));
  }
  const auto added = [&](RunnerLevel level) {
    const Planned planned(declarations, {.runner_level = level});
    std::vector<Indexes> edges;
    for (std::size_t at = 0; at < planned.plan.steps.size(); at += 2) {
      edges.push_back(planned.plan.steps[at].added_after);
    }
    return edges;
  };
  CHECK(added(RunnerLevel::Parallel) == std::vector<Indexes>{{2, 3}, {4, 5}, {6, 7}, {}});
  CHECK(added(RunnerLevel::Hidden) == std::vector<Indexes>{{2, 3, 4, 5, 6, 7}, {4, 5, 6, 7}, {6, 7}, {}});
}

TEST_CASE("a long chain is planned without recursion") {
  Declarations declarations;
  for (int link = 30000; link > 0; --link) {
    declarations.tests.push_back(
        declared(JobKind::Test, std::to_string(link), {}, {.depends = {std::to_string(link - 1)}}));
  }
  const Planned planned(std::move(declarations));
  CHECK(planned.plan.steps.front().after == Indexes{1});
}

TEST_CASE("the scarcest resource and the longest chain are the most urgent") {
  using enum JobKind;
  const Words gpu{{"RESOURCES", {"host:gpu"}}};
  const Planned planned(
      {{declared(Test, "free"), declared(Test, "head"), declared(Test, "tail", {}, {.depends = {"head"}}),
        declared(Test, "gpu1", gpu), declared(Test, "gpu2", gpu)}});
  const Durations durations{
      {"test:free", 5}, {"test:head", 1}, {"test:tail", 6}, {"test:gpu1", 3}, {"test:gpu2", 3}};
  CHECK(urgencies(planned.graph, planned.plan, durations) == std::vector<Micros>{5, 7, 6, 9, 9});
}

TEST_CASE("chains are ordered into lanes, and other jobs stay free") {
  Declarations declarations{{declared(JobKind::Test, "free")}};
  for (const std::string chain : {"a", "b", "c"}) {
    declarations.tests.push_back(declared(JobKind::Test, chain + "1"));
    declarations.tests.push_back(declared(JobKind::Test, chain + "2", {}, {.depends = {chain + "1"}}));
  }
  Planned planned(std::move(declarations), {.parallel = true});
  const auto first = chains_to_finish_first(planned.plan, 2);
  CHECK(first == std::vector<Indexes>{{1, 2}});
  CHECK_FALSE(would_delay_run(planned.graph, planned.plan, {}, first, 2));
  CHECK(would_delay_run(planned.graph, planned.plan,
                        {{"test:free", 9},
                         {"test:a1", 2},
                         {"test:a2", 2},
                         {"test:b1", 1},
                         {"test:b2", 1},
                         {"test:c1", 1},
                         {"test:c2", 1}},
                        first, 2));
  order_chains_into_lanes(planned.plan, 2);
  for (std::size_t at = 0; at < planned.plan.steps.size(); ++at) {
    CHECK(planned.plan.steps[at].added_after == (at == 5 ? Indexes{2} : Indexes{}));
  }
  CHECK(planned.plan.steps[2].dependents.empty());
}

TEST_CASE("each later run starts at another test, and comes to a queue later if its waiters take slots") {
  Declarations declarations;
  for (int number = 0; number < 10; ++number) {
    declarations.tests.push_back(declared(JobKind::Test, std::to_string(number),
                                          number < 8 ? Words() : Words{{"RESOURCES", {"host:gpu"}}}));
  }
  const Planned planned(std::move(declarations), {.parallel = true});
  const auto order = [&](const Rivalry& rivalry) {
    return staggered_order(planned.graph, planned.plan, {}, rivalry);
  };
  CHECK(order({0, 2}).empty());
  CHECK(order({1, 2}) == Indexes{4, 5, 6, 7, 8, 9, 0, 1, 2, 3});
  CHECK(order({2, 2}) == Indexes{2, 3, 4, 5, 6, 7, 8, 9, 0, 1});
  CHECK(order({1, 2, false}) == Indexes{8, 9, 4, 5, 6, 7, 0, 1, 2, 3});
}
