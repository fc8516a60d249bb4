#include "plan/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/job_lookup.hpp"

namespace interlock {
namespace {

Indexes jobs_matching(const Graph& graph, const std::string& glob) {
  const auto matches = [&](const auto& named) {
    return glob_matches(glob, named.id) || glob_matches(glob, named.name);
  };
  Indexes found;
  Strings spellings;
  for (std::size_t at = 0; at < graph.jobs.size(); ++at) {
    const Job& job = graph.jobs[at];
    if (matches(job)) {
      found.push_back(at);
    }
    spellings.push_back(glob.find(':') == std::string::npos ? job.name : job.id);
  }
  for (const Group& group : graph.groups) {
    if (matches(group)) {
      found.insert(found.end(), group.members.begin(), group.members.end());
    }
  }
  if (found.empty()) {
    throw UsageError(
        printable(fmt::format("--id '{}' matches no job.{}", glob, did_you_mean(glob, spellings))));
  }
  return found;
}

}  // namespace

Indexes with_all_needed(const Graph& graph, const Indexes& roots,
                        const std::function<bool(std::size_t)>& allowed) {
  Indexes found = roots;
  std::vector<bool> seen(graph.jobs.size());
  for (const std::size_t root : roots) {
    seen[root] = true;
  }
  const auto add = [&](const Indexes& jobs, bool also_outside) {
    for (const std::size_t job : jobs) {
      if (!seen[job] && (also_outside || !graph.jobs[job].outside) && (!allowed || allowed(job))) {
        seen[job] = true;
        found.push_back(job);
      }
    }
  };
  // Many jobs may need one suite or fixture, whose jobs are looked at once.
  std::set<std::pair<const Indexes*, bool>> added;
  const auto add_once = [&](const Indexes& jobs, bool also_outside) {
    if (added.emplace(&jobs, also_outside).second) {
      add(jobs, also_outside);
    }
  };
  for (std::size_t at = 0; at < found.size(); ++at) {  // NOLINT(modernize-loop-convert): it grows
    const Job& job = graph.jobs[found[at]];
    if (job.native.disabled) {
      continue;
    }
    add(job.prerequisites, true);
    for (const std::size_t suite : job.needed_suites) {
      add_once(graph.groups[suite].members, true);
    }
    for (const auto& name : job.native.fixtures_required) {
      // As in CTest, a test in the starting folder does not pull in fixtures from outside it.
      if (const auto fixture = graph.fixtures.find(name); fixture != graph.fixtures.end()) {
        add_once(fixture->second.setups, job.outside);
        add_once(fixture->second.cleanups, job.outside);
      }
    }
  }
  make_unique(found);
  return found;
}

std::size_t job_named(const Graph& graph, const std::string& id_or_name) {
  std::vector<JobName> jobs;
  for (const Job& job : graph.jobs) {
    jobs.push_back({job.id, job.name});
  }
  for (const Group& group : graph.groups) {
    for (const std::size_t member : group.members) {
      if (graph.jobs[member].name != group.name) {
        jobs.push_back({graph.jobs[member].id, group.name});
      }
    }
  }
  const auto found = std::ranges::find(graph.jobs, look_up_job(jobs, id_or_name, "this tree"), &Job::id);
  return static_cast<std::size_t>(found - graph.jobs.begin());
}

Indexes select_by_globs(const Graph& graph, const Strings& globs) {
  Indexes selected;
  std::set<std::string> seen;
  for (const auto& glob : globs) {
    if (!seen.insert(glob).second) {
      throw UsageError(printable(fmt::format("--id '{}' is given twice", glob)));
    }
    const auto found = jobs_matching(graph, glob);
    selected.insert(selected.end(), found.begin(), found.end());
  }
  make_unique(selected);
  return selected;
}

}  // namespace interlock
