#include "plan/shard.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <unordered_map>

#include "base/digest.hpp"
#include "plan/balance.hpp"

namespace interlock {
namespace {

// The first nodes are the selected jobs by ID, so that the order of declarations cannot matter. A fixture's
// setups, its cleanups and a suite's tests each hang from one weightless node, which keeps the edges linear
// in number.
class WorkloadBuilder {
 public:
  WorkloadBuilder(const Graph& graph, const Indexes& jobs, const Durations& durations)
      : graph_(graph), jobs_(jobs), chains_(jobs.size()) {
    const Micros usual = usual_duration(durations);
    for (std::size_t node = 0; node < jobs.size(); ++node) {
      const Job& job = graph.jobs[jobs[node]];
      const auto known = durations.find(job.id);
      const Micros expected = known == durations.end() ? usual : known->second;
      workload_.weights.push_back(std::max(kMillisecond, job.native.disabled ? 0 : expected));
      node_of_.emplace(jobs[node], node);
      chains_.union_set(node, first_named_.emplace(job.name, node).first->second);
    }
    workload_.needs.resize(jobs.size());
  }

  Workload build() && {
    for (std::size_t node = 0; node < jobs_.size(); ++node) {
      Indexes needs = link(node);
      workload_.needs[node] = std::move(needs);
    }
    if (graph_.learned) {
      std::ranges::for_each(graph_.learned->resources,
                            [&](const auto& resource) { keep_together(resource); });
    }
    std::unordered_map<std::size_t, std::size_t> bundle_of;
    for (std::size_t node = 0; node < jobs_.size(); ++node) {
      const auto [known, fresh] = bundle_of.emplace(chains_.find_set(node), workload_.bundles.size());
      (fresh ? workload_.bundles.emplace_back() : workload_.bundles[known->second]).push_back(node);
    }
    // What is needed comes along by itself. One pass finds the needs of earlier bundles, the other of later.
    drop_covered_bundles();
    std::ranges::reverse(workload_.bundles);
    drop_covered_bundles();
    std::ranges::reverse(workload_.bundles);
    return std::move(workload_);
  }

 private:
  Indexes nodes_of(const Indexes& jobs) const {
    Indexes nodes;
    for (const std::size_t job : jobs) {
      if (const auto found = node_of_.find(job); found != node_of_.end()) {
        nodes.push_back(found->second);
      }
    }
    make_unique(nodes);
    return nodes;
  }

  std::size_t node_for_all(const Indexes& members) {
    const auto [known, fresh] = set_nodes_.emplace(&members, workload_.needs.size());
    if (fresh) {
      workload_.weights.push_back(0);
      workload_.needs.push_back(nodes_of(members));
    }
    return known->second;
  }

  void need_fixtures(Indexes& needs, const Strings& names, Indexes Fixture::*role) {
    for (const auto& name : names) {
      if (const auto fixture = graph_.fixtures.find(name); fixture != graph_.fixtures.end()) {
        needs.push_back(node_for_all(fixture->second.*role));
      }
    }
  }

  Indexes link(std::size_t node) {
    const Job& job = graph_.jobs[jobs_[node]];
    Indexes needs;
    if (!job.native.disabled) {
      needs = nodes_of(job.prerequisites);
      for (const std::size_t suite : job.needed_suites) {
        needs.push_back(node_for_all(graph_.groups[suite].members));
      }
      need_fixtures(needs, job.native.fixtures_required, &Fixture::setups);
      need_fixtures(needs, job.native.fixtures_required, &Fixture::cleanups);
      need_fixtures(needs, job.native.fixtures_setup, &Fixture::cleanups);
    }
    // As a need too, so that a setup that goes to several shards takes what comes before it along to each.
    for (const auto& name : job.native.depends) {
      if (const auto earlier = first_named_.find(name); earlier != first_named_.end()) {
        chains_.union_set(node, earlier->second);
        needs.push_back(earlier->second);
      }
    }
    return needs;
  }

  // Each needs the next, in a ring, so that one that goes to several shards takes the others along.
  void keep_together(const LearnedResource& resource) {
    Indexes jobs;
    std::ranges::transform(resource.users, std::back_inserter(jobs), &LearnedUser::job);
    const Indexes nodes = resource.rule == SharedResource::Rule::TakeTurns ? Indexes() : nodes_of(jobs);
    for (std::size_t at = 0; nodes.size() > 1 && at < nodes.size(); ++at) {
      chains_.union_set(nodes[at], nodes[0]);
      workload_.needs[nodes[at]].push_back(nodes[(at + 1) % nodes.size()]);
    }
  }

  void drop_covered_bundles() {
    std::vector<bool> covered(workload_.needs.size());
    std::vector<Indexes> kept;
    for (Indexes& bundle : workload_.bundles) {
      if (std::ranges::all_of(bundle, [&](std::size_t node) -> bool { return covered[node]; })) {
        continue;
      }
      for (Indexes todo = bundle; !todo.empty();) {
        const std::size_t node = todo.back();
        todo.pop_back();
        if (!covered[node]) {
          covered[node] = true;
          todo.insert(todo.end(), workload_.needs[node].begin(), workload_.needs[node].end());
        }
      }
      kept.push_back(std::move(bundle));
    }
    workload_.bundles = std::move(kept);
  }

  const Graph& graph_;
  const Indexes& jobs_;
  boost::disjoint_sets_with_storage<> chains_;
  std::unordered_map<std::size_t, std::size_t> node_of_;
  std::unordered_map<std::string_view, std::size_t> first_named_;
  std::map<const Indexes*, std::size_t> set_nodes_;
  Workload workload_;
};

}  // namespace

Split split_into_shards(const Graph& graph, const Indexes& selected, std::size_t count,
                        const Durations& durations) {
  Indexes jobs = selected;
  std::sort(jobs.begin(), jobs.end(),
            [&](std::size_t one, std::size_t other) { return graph.jobs[one].id < graph.jobs[other].id; });
  Split split;
  std::string digests;
  for (const Indexes& nodes : balance_shards(WorkloadBuilder(graph, jobs, durations).build(), count)) {
    Indexes& shard = split.shards.emplace_back();
    std::string listing;
    for (const std::size_t node : nodes) {
      if (node < jobs.size()) {
        shard.push_back(jobs[node]);
        listing += graph.jobs[jobs[node]].id + '\0';
      }
    }
    make_unique(shard);
    digests += digest_of(listing);
  }
  split.digest = digest_of(digests);
  return split;
}

}  // namespace interlock
