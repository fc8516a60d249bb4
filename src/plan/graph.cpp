#include "plan/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace interlock {
namespace {

void add_jobs(Graph& graph, std::vector<TestDeclaration> tests) {
  std::unordered_map<std::string, std::size_t> first_named;
  std::unordered_set<std::string> ids;
  graph.jobs.reserve(tests.size());
  for (auto& test : tests) {
    Job& job = graph.jobs.emplace_back(Job{std::move(test)});
    if (const auto [first, fresh] = first_named.emplace(job.name, graph.jobs.size() - 1); !fresh) {
      Job& namesake = graph.jobs[first->second];
      if (job.kind != JobKind::Test || namesake.kind != JobKind::Test) {
        refuse(job.place, job.subject(),
               "a job of this name is already declared at " + namesake.place.text());
      }
      job.has_namesake = namesake.has_namesake = true;
    }
    const auto id = kind_name(job.kind) + ":" + valid_utf8(job.name);
    job.id = id;
    for (int count = 2; !ids.insert(job.id).second; ++count) {
      job.id = fmt::format("{}#{}", id, count);
    }
    for (const auto& fixture : job.native.fixtures_setup) {
      graph.fixtures[fixture].setups.push_back(graph.jobs.size() - 1);
    }
    for (const auto& fixture : job.native.fixtures_cleanup) {
      graph.fixtures[fixture].cleanups.push_back(graph.jobs.size() - 1);
    }
  }
}

Group& add_group(Graph& graph, const std::string& kind, const NamedDeclaration& declared) {
  const auto id = kind + ":" + declared.name;
  const auto group = std::ranges::find(graph.groups, id, &Group::id);
  const auto job = std::ranges::find(graph.jobs, id, &Job::id);
  if (group != graph.groups.end() || job != graph.jobs.end()) {
    refuse(declared.keywords.place, fmt::format("{} '{}'", kind, declared.name),
           "it is already declared at " + (group != graph.groups.end() ? group->place : job->place).text());
  }
  return graph.groups.emplace_back(Group{id, declared.name, declared.keywords.place});
}

void add_suite(Graph& graph, const AdoptingSuite& suite) {
  Group& group = add_group(graph, "suite", suite);
  const auto subject = fmt::format("suite '{}'", suite.name);
  add_keywords(group.policy, suite.keywords, subject);
  check_policy(group.policy, JobKind::Test, group.place, subject);
  if (suite.members.empty()) {
    refuse(group.place, subject, "it selects no test");
  }
  group.members = suite.members;
  for (const std::size_t member : suite.members) {
    Job& job = graph.jobs[member];
    if (job.kind != JobKind::Test) {
      refuse(group.place, subject,
             fmt::format("it selects the declared {} of {}, but only ordinary tests can be adopted",
                         job.subject(), job.place.text()));
    }
    job.policies.push_back(suite.keywords);
    job.suites.push_back(group.id);
  }
}

void check_program(const Graph& graph, const Policy& policy, const Place& place, const std::string& subject) {
  if (policy.program && std::ranges::count(graph.groups, "program:" + *policy.program, &Group::id) == 0) {
    Strings programs;
    for (const Group& group : graph.groups) {
      if (group.id.starts_with("program:")) {
        programs.push_back(group.name);
      }
    }
    refuse(place, subject,
           fmt::format("PROGRAM: no interlock_add_program() declares '{}'.{}", *policy.program,
                       did_you_mean(*policy.program, programs)));
  }
}

void settle_policy(const Graph& graph, Job& job) {
  Policy policy;
  for (const auto& keywords : job.policies) {
    add_keywords(policy, keywords, job.subject());
  }
  const Place& place = job.policies.empty() ? job.place : job.policies.back().place;
  check_policy(policy, job.kind, place, job.subject());
  if (policy.orchestrator.value_or(false) && !(job.native.locks.empty() && job.native.groups.empty())) {
    refuse(place, job.subject(),
           "ORCHESTRATOR holds nothing, so it cannot be combined with RESOURCE_LOCK or RESOURCE_GROUPS");
  }
  check_program(graph, policy, place, job.subject());
  for (const Claim& claim : policy.claims) {
    // A size that depends on the machine stops only the runs that select the job.
    const auto resource = graph.resources.find(claim.resource);
    if (resource == graph.resources.end() || resource->second.sized_by.empty()) {
      if (const auto problem = why_too_large(claim, graph.resources); !problem.empty()) {
        refuse(place, job.subject(), problem);
      }
    }
  }
  job.own_policy = std::make_shared<const Policy>(std::move(policy));
  job.policies = {};
}

// Finds what a name or an ID in DEPENDS_ON stands for.
class Directory {
 public:
  explicit Directory(const Graph& graph) : graph_(graph) {
    for (std::size_t at = 0; at < graph.jobs.size(); ++at) {
      by_id_[graph.jobs[at].id] = {at};
      ids_by_name_[graph.jobs[at].name].push_back(graph.jobs[at].id);
    }
    for (const Group& group : graph.groups) {
      if (!group.members.empty()) {
        by_id_[group.id] = group.members;
        ids_by_name_[group.name].push_back(group.id);
      }
    }
  }

  Indexes resolve(const DependencyList& list, const Job& dependent) const {
    Indexes found;
    std::set<std::string> named;
    for (const auto& entry : list.names) {
      // Test discovery cuts lists, so commas may separate names unless a job's own name has them.
      const bool whole = by_id_.contains(entry) || ids_by_name_.contains(entry);
      for (const auto& name : whole ? Strings{entry} : split(entry, ", ")) {
        const auto id = id_of(name, list.place, dependent);
        if (!named.insert(id).second) {
          refuse(list.place, dependent.subject(), fmt::format("DEPENDS_ON names {} twice", id));
        }
        found.insert(found.end(), by_id_.at(id).begin(), by_id_.at(id).end());
      }
    }
    for (const std::size_t job : found) {
      if (graph_.jobs[job].has_namesake) {
        refuse(
            list.place, dependent.subject(),
            fmt::format("DEPENDS_ON needs '{}', a name that several tests share. CTest can wait for only one "
                        "of them: rename the others",
                        graph_.jobs[job].name));
      }
    }
    return found;
  }

 private:
  std::string id_of(const std::string& name, const Place& place, const Job& dependent) const {
    if (by_id_.contains(name)) {
      return name;
    }
    const auto ids = ids_by_name_.find(name);
    if (ids == ids_by_name_.end()) {
      Strings spellings;
      for (const auto& [known, its_ids] : ids_by_name_) {
        spellings.push_back(name.find(':') == std::string::npos ? known : its_ids.front());
      }
      std::ranges::sort(spellings);
      refuse(place, dependent.subject(),
             fmt::format("DEPENDS_ON: the prerequisite '{}' does not exist.{}", name,
                         did_you_mean(name, spellings)));
    }
    if (ids->second.size() > 1) {
      refuse(place, dependent.subject(),
             fmt::format("DEPENDS_ON: '{}' could be any of {}", name, join(ids->second, ", ")));
    }
    return ids->second.front();
  }

  const Graph& graph_;
  std::unordered_map<std::string, Indexes> by_id_;
  std::unordered_map<std::string, Strings> ids_by_name_;
};

void resolve_prerequisites(Graph& graph) {
  if (std::ranges::all_of(graph.jobs, [](const Job& job) { return job.policy().depends_on.empty(); })) {
    return;
  }
  const Directory directory(graph);
  for (Job& job : graph.jobs) {
    for (const auto& list : job.policy().depends_on) {
      const auto found = directory.resolve(list, job);
      job.prerequisites.insert(job.prerequisites.end(), found.begin(), found.end());
    }
    make_unique(job.prerequisites);
  }
  const auto ordering = order_by_dependencies(
      graph.jobs.size(), all_indexes(graph.jobs.size()), [&](std::size_t job) -> auto& {
        return graph.jobs[job].prerequisites;
      });
  if (!ordering.cycle.empty()) {
    refuse_cycle(graph, ordering.cycle);
  }
}

}  // namespace

const Policy& Job::policy() const {
  static const Policy kNone;
  return own_policy ? *own_policy : kNone;
}

bool Job::is_optional() const {
  return kind == JobKind::Service || (kind == JobKind::Tool && !policy().all.value_or(false));
}

bool Job::takes_project_leases() const {
  return kind == JobKind::Test && !policy().parallel_safe.value_or(false) &&
         !policy().orchestrator.value_or(false);
}

bool Job::can_be_learned() const {
  return kind != JobKind::Service && !policy().orchestrator.value_or(false);
}

std::string Job::subject() const {
  return fmt::format("{} '{}'", kind_name(kind), name);
}

std::string kind_name(JobKind kind) {
  return std::array{"test", "suite", "tool", "service"}.at(static_cast<std::size_t>(kind));
}

void refuse_cycle(const Graph& graph, const Indexes& cycle) {
  Strings names;
  for (const std::size_t job : cycle) {
    names.push_back(graph.jobs[job].name);
  }
  const Job& first = graph.jobs[cycle.front()];
  refuse(first.place, first.subject(), "it is in a dependency cycle: " + join(names, " -> "));
}

Graph build_graph(Declarations declarations, const MachineFacts& machine) {
  Graph graph{.resources = size_resources(declarations.resources, machine)};
  add_jobs(graph, std::move(declarations.tests));
  for (const auto& program : declarations.programs) {
    Group& group = add_group(graph, "program", program);
    for (const auto& owner : program.keywords.values) {
      group.owner = join(owner.second, ";");
    }
  }
  for (const auto& suite : declarations.suites) {
    add_suite(graph, suite);
  }
  for (Job& job : graph.jobs) {
    if (!job.policies.empty() || job.kind != JobKind::Test) {
      settle_policy(graph, job);
    }
  }
  resolve_prerequisites(graph);
  return graph;
}

}  // namespace interlock
