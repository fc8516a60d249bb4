#pragma once

#include "plan/plan.hpp"

namespace interlock::testing {

using Words = std::vector<std::pair<std::string, Strings>>;

inline TestDeclaration declared(JobKind kind, const std::string& name, Words words = {},
                                NativeFacts native = {}) {
  if (kind == JobKind::Service) {
    words.push_back({"READY_PORT", {"1"}});
  }
  TestDeclaration test{name, kind, {"CMakeLists.txt", 7}, "sample"};
  test.native = std::move(native);
  if (!words.empty()) {
    test.policies.push_back({test.place, std::move(words)});
  }
  return test;
}

inline NamedDeclaration resource(const std::string& name, Words words) {
  return {name, {{"CMakeLists.txt", 3}, std::move(words)}};
}

/// A graph, and the plan of all its jobs.
struct Planned {
  explicit Planned(Declarations declarations, const RunFacts& facts = {}, const MachineFacts& machine = {})
      : graph(build_graph(std::move(declarations), machine)),
        plan(make_plan(graph, all_indexes(graph.jobs.size()), facts)) {}
  Planned(const Planned&) = delete;
  Planned& operator=(const Planned&) = delete;
  ~Planned() = default;

  Graph graph;
  Plan plan;
};

}  // namespace interlock::testing
