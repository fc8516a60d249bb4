#include "model/prerequisite_fixtures.hpp"

#include <algorithm>
#include <map>

#include "base/digest.hpp"
#include "plan/suite_leaders.hpp"

namespace interlock {
namespace {

// Brackets and semicolons would split or join list elements.
std::string fixture_name(const std::string& id) {
  const bool plain = id.find_first_of("[];\\") == std::string::npos;
  return "interlock:" + (plain ? id : digest_of(id));
}

}  // namespace

PrerequisiteFixtures::PrerequisiteFixtures(const Graph& graph)
    : graph_(graph),
      is_prerequisite_(graph.jobs.size()),
      is_one_fixture_(graph.groups.size()),
      suites_set_up_(graph.jobs.size()),
      suites_left_out_(graph.jobs.size()) {
  std::map<std::size_t, std::size_t> dependents_of;
  for (const Job& job : graph.jobs) {
    for (const std::size_t prerequisite : job.prerequisites) {
      is_prerequisite_[prerequisite] = true;
    }
    for (const std::size_t suite : job.needed_suites) {
      ++dependents_of[suite];
    }
  }
  for (const auto& [suite, dependents] : dependents_of) {
    is_one_fixture_[suite] = has_too_many_pairs(graph.groups[suite].members.size(), dependents);
    for (const std::size_t member : graph.groups[suite].members) {
      if (is_one_fixture_[suite]) {
        suites_set_up_[member].push_back(suite);
      } else {
        is_prerequisite_[member] = true;
      }
    }
  }
}

PrerequisiteFixtures::PrerequisiteFixtures(const Graph& graph, const Plan& plan)
    : PrerequisiteFixtures(graph) {
  for (const Step& step : plan.steps) {
    suites_left_out_[step.index_in_graph] = step.implied_suites;
  }
}

PrerequisiteFixtures::PrerequisiteFixtures(const Graph& graph, const Indexes& offered)
    : PrerequisiteFixtures(graph) {
  std::map<std::size_t, Indexes> dependents_of;
  for (const std::size_t job : offered) {
    for (const std::size_t suite : graph.jobs[job].needed_suites) {
      if (can_lead_or_follow(graph.jobs[job])) {
        dependents_of[suite].push_back(job);
      }
    }
  }
  for (const auto& [suite, dependents] : dependents_of) {
    if (has_too_many_pairs(graph.groups[suite].members.size(), dependents.size())) {
      for (std::size_t at = 1; at < dependents.size(); ++at) {
        suites_left_out_[dependents[at]].push_back(suite);
      }
    }
  }
}

bool PrerequisiteFixtures::require_what_is_missing(const std::vector<bool>& listed) {
  std::vector<bool> is_required(graph_.groups.size());
  for (std::size_t job = 0; job < listed.size(); ++job) {
    for (const std::size_t suite : graph_.jobs[job].needed_suites) {
      if (listed[job] && can_lead_or_follow(graph_.jobs[job]) &&
          !std::ranges::binary_search(suites_left_out_[job], suite)) {
        is_required[suite] = true;
      }
    }
  }
  bool has_changed = false;
  for (std::size_t job = 0; job < listed.size(); ++job) {
    for (const std::size_t suite : listed[job] ? suites_left_out_[job] : Indexes()) {
      if (!is_required[suite]) {
        is_required[suite] = has_changed = true;
        std::erase(suites_left_out_[job], suite);
      }
    }
  }
  return has_changed;
}

void PrerequisiteFixtures::add_to(Strings& properties, std::size_t job) const {
  Strings set_up;
  Strings required;
  if (is_prerequisite_[job]) {
    set_up.push_back(fixture_name(graph_.jobs[job].id));
  }
  for (const std::size_t suite : suites_set_up_[job]) {
    set_up.push_back(fixture_name(graph_.groups[suite].id));
  }
  Indexes prerequisites = graph_.jobs[job].prerequisites;
  for (const std::size_t suite : graph_.jobs[job].needed_suites) {
    if (!is_one_fixture_[suite]) {
      std::ranges::copy(graph_.groups[suite].members, std::back_inserter(prerequisites));
    } else if (!std::ranges::binary_search(suites_left_out_[job], suite)) {
      required.push_back(fixture_name(graph_.groups[suite].id));
    }
  }
  for (const std::size_t prerequisite : prerequisites) {
    required.push_back(fixture_name(graph_.jobs[prerequisite].id));
  }
  if (!set_up.empty()) {
    properties.insert(properties.end(), {"FIXTURES_SETUP", join(set_up, ";")});
  }
  if (!required.empty()) {
    properties.insert(properties.end(), {"FIXTURES_REQUIRED", join(required, ";")});
  }
}

}  // namespace interlock
