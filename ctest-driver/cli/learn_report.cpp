#include "cli/learn_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.hpp"
#include "evidence/fragments.hpp"
#include "evidence/summary.hpp"
#include "plan/learned_names.hpp"
#include "plan/priority.hpp"
#include "platform/machine.hpp"

namespace interlock {
namespace {

using Rule = SharedResource::Rule;

constexpr std::size_t kMostRows = 20;
constexpr std::size_t kMostNames = 6;

struct Shared {
  const LearnedResource* resource = nullptr;
  Micros cost = 0;                 ///< The time for which its users keep each other waiting
  std::vector<LearnedUser> users;  ///< In serial order
};

/// Tests that run one after another.
struct Chain {
  Micros time = 0;
  std::size_t tests = 0;
  const Job* first = nullptr;
  const Job* last = nullptr;

  Chain followed_by(const Job& job, Micros duration) const {
    return {time + duration, tests + 1, first == nullptr ? &job : first, &job};
  }
  void lengthen_to(const Chain& other) { *this = other.time > time ? other : *this; }
};

class Findings {
 public:
  explicit Findings(const LearnOutcome& outcome) : outcome_(outcome), graph_(outcome.run.tree.graph) {
    for (std::size_t step = 0; step < outcome.record.jobs.size(); ++step) {
      const auto& attempts = outcome.record.jobs[step].attempts;
      const PlannedJob& job = outcome.record.plan.jobs[step];
      durations_[job.id] = attempts.empty() || job.kind == "service"
                               ? 0
                               : attempts.back().ended_at - attempts.back().started_at;
    }
    const Indexes& selected = outcome.run.selection.selected;
    const Plan plan = plan_of(selected);
    if (const Indexes wider = with_every_user(selected); wider == selected) {
      find_shared(plan);
    } else {
      find_shared(plan_of(wider));
    }
    estimate_times(plan);
    warnings_ = plan.warnings;
    add_comparison_warnings();
  }

  std::string text() const {
    Strings lines{headline()};
    if (outcome_.tree_was_used) {
      lines.emplace_back(
          "Tests had already run in this tree. A file that they left can hide its writer, so learn in a "
          "fresh build tree to be sure.");
    }
    add_shared(lines);
    if (const Strings names = names_with_network(); !names.empty()) {
      lines.insert(lines.end(),
                   {"", fmt::format("A private network saves {} from waiting for a port: {}",
                                    counted(names.size(), "test"), first_few(names, kMostNames))});
    }
    add_unlearned(lines);
    for (const std::string& warning : warnings_) {
      lines.insert(lines.end(), {"", warning});
    }
    if (serial_ > 0) {
      lines.insert(lines.end(), {"", expectation(), fmt::format("What limits the speed is {}.", limit_)});
    }
    if (outcome_.gaps) {
      add_gaps(lines);
    }
    return printable_lines(lines);
  }

  Json json() const {
    Json document{{"schema", "interlock.learn.v1"},
                  {"file", outcome_.run.tree.claims_file.string()},
                  {"written", outcome_.written},
                  {"treeWasUsed", outcome_.tree_was_used},
                  {"learned", learned_now()},
                  {"unlearned", unlearned()},
                  {"privateNetwork", outcome_.file.private_network},
                  {"withoutFootprint", outcome_.lesson.missing},
                  {"warnings", warnings_},
                  {"shared", Json::array()},
                  {"serialMs", milliseconds(serial_)},
                  {"parallelMs", milliseconds(shortest_)},
                  {"speedUp", times_as_fast(shortest_)}};
    for (const auto& [resource, cost, in_order] : shared_) {
      Json users = Json::array();
      for (const LearnedUser& user : in_order) {
        users.push_back({{"id", graph_.jobs[user.job].id}, {"changes", user.leaves_state}});
      }
      const char* rule =
          std::array{"take-turns", "keep-order", "make-first"}.at(static_cast<std::size_t>(resource->rule));
      document["shared"].push_back(
          {{"resource", resource->name}, {"rule", rule}, {"tests", users}, {"costMs", milliseconds(cost)}});
    }
    if (outcome_.gaps) {
      Json& gaps = document["notCovered"] = Json::array();
      for (const auto& [test, resource, problem] : *outcome_.gaps) {
        gaps.push_back(
            {{"id", test}, {"resource", resource.empty() ? Json() : Json(resource)}, {"problem", problem}});
      }
    }
    return document;
  }

 private:
  Micros duration_of(const Job& job) const {
    const auto known = durations_.find(job.id);
    return known == durations_.end() ? 0 : known->second;
  }

  Strings names_with_network() const {
    Strings names;
    for (std::size_t job = 0; job < graph_.jobs.size(); ++job) {
      if (graph_.learned->has_network[job]) {
        names.push_back(shortened(graph_.jobs[job].name));
      }
    }
    return names;
  }

  bool has_it_to_itself(const LearnedResource& resource, const LearnedUser& user) const {
    return resource.name.starts_with(learned::kPort) && graph_.learned->has_network[user.job];
  }

  Plan plan_of(const Indexes& jobs) const {
    return make_plan(graph_, jobs, {.parallel = true, .listing_only = true});
  }

  // The tests that this run left out have a place in the order too.
  Indexes with_every_user(Indexes jobs) const {
    for (const LearnedResource& resource : graph_.learned->resources) {
      std::ranges::transform(resource.users, std::back_inserter(jobs), &LearnedUser::job);
    }
    make_unique(jobs);
    return jobs;
  }

  void find_shared(const Plan& plan) {
    Indexes place(graph_.jobs.size(), SIZE_MAX);
    std::size_t next = 0;
    for (const std::size_t step : serial_order(plan)) {
      place[plan.steps[step].index_in_graph] = next++;
    }
    for (const LearnedResource& resource : graph_.learned->resources) {
      if (resource.users.size() > 1 || learned::is_device(resource.name)) {
        auto& users = shared_.emplace_back(Shared{&resource, cost_of(resource), resource.users}).users;
        std::ranges::sort(users, {},
                          [&](const LearnedUser& user) { return std::pair(place[user.job], user.job); });
      }
    }
    std::ranges::stable_sort(shared_, std::greater(), &Shared::cost);
  }

  // Those that share it can all run during the longest of them.
  Micros cost_of(const LearnedResource& resource) const {
    Micros alone = 0;
    Micros together = 0;
    for (const LearnedUser& user : resource.users) {
      const Micros duration = duration_of(graph_.jobs[user.job]);
      if (user.exclusive && !has_it_to_itself(resource, user) &&
          (resource.rule != Rule::MakeFirst || alone == 0)) {
        alone += duration;
      } else {
        together = std::max(together, duration);
      }
    }
    return alone + together;
  }

  Chain longest_chain(const Plan& plan) const {
    Chain longest;
    std::vector<Chain> ending_at(plan.nodes());
    const auto edges = earlier_nodes(plan);
    for (const std::size_t at : serial_order(plan)) {
      const Step& step = plan.steps[at];
      for (const std::size_t earlier : edges[at]) {
        ending_at[at].lengthen_to(ending_at[earlier]);
      }
      ending_at[at] = ending_at[at].followed_by(*step.job, duration_of(*step.job));
      for (const std::size_t suite : step.member_of) {
        ending_at[plan.node_of_suite(suite)].lengthen_to(ending_at[at]);
      }
      longest.lengthen_to(ending_at[at]);
    }
    return longest;
  }

  // Of equal limits the first is named.
  void note_limit(Micros time, std::string what) {
    if (time > shortest_) {
      shortest_ = time;
      limit_ = std::move(what);
    }
  }

  // No run is shorter than its longest test, its longest queue or chain, or its tests that run alone.
  void estimate_times(const Plan& plan) {
    Micros alone = 0;
    std::map<std::string, Micros> queues;
    for (const Step& step : plan.steps) {
      const Micros duration = duration_of(*step.job);
      note_limit(duration, "the longest test, " + shortened(step.job->name));
      serial_ += duration;
      alone += step.runs_alone != RunsAlone::No || step.alone_in_project || step.job->native.run_serial
                   ? duration
                   : 0;
      for (const EffectiveClaim& claim : step.claims) {
        if (claim.is_contended() && !claim.shared && !graph_.resources.contains(claim.resource)) {
          queues[claim.resource] += duration;
        }
      }
    }
    if (!shared_.empty()) {
      note_limit(shared_.front().cost, "the tests that share " + shared_.front().resource->name);
    }
    for (const auto& [resource, time] : queues) {
      note_limit(time, "the tests that share " + resource_name(resource));
    }
    note_limit(alone, "the tests that run alone");
    if (const Chain chain = longest_chain(plan); chain.tests > 1) {
      note_limit(chain.time,
                 fmt::format("a chain of {} tests that keep their order, from {} to {}", chain.tests,
                             shortened(chain.first->name), shortened(chain.last->name)));
    }
    on_processors_ = std::max(shortest_, alone + (serial_ - alone) / usable_processors());
  }

  void add_comparison_warnings() {
    const Lesson& lesson = outcome_.lesson;
    if (!lesson.unstarted.empty() && !outcome_.gaps) {
      warnings_.push_back(fmt::format("{} did not start. The file keeps what was learned before.",
                                      first_few(lesson.unstarted, kMostNames)));
    }
    if (!lesson.missing.empty()) {
      warnings_.push_back(
          fmt::format("This tree has no footprint of {}, so a new conflict with them may go unseen. Learn "
                      "without filters to compare all tests.",
                      first_few(lesson.missing, kMostNames)));
    }
    if (!lesson.absent.empty() && outcome_.written) {
      warnings_.push_back(
          fmt::format("The file also has {}, which this tree lacks. If another tree has those and these, "
                      "learn there too.",
                      first_few(lesson.absent, kMostNames)));
    }
  }

  double times_as_fast(Micros time) const {
    return time > 0 ? static_cast<double>(serial_) / static_cast<double>(time) : 1;
  }

  std::string expectation() const {
    const auto how_fast = [&](Micros time) {
      return fmt::format("{} ({:.1f} times as fast)", duration_text(time), times_as_fast(time));
    };
    return fmt::format("One at a time these tests took {}. With enough -j, expect {}{}.",
                       duration_text(serial_), how_fast(shortest_),
                       on_processors_ > shortest_
                           ? fmt::format("; with -j{}, {}", usable_processors(), how_fast(on_processors_))
                           : "");
  }

  Strings learned_now() const {
    Strings ids;
    std::ranges::copy_if(outcome_.lesson.passed, std::back_inserter(ids),
                         [&](const std::string& id) { return outcome_.file.has_learned(id); });
    return ids;
  }

  // Of the tests that ran.
  std::map<std::string, std::string> unlearned() const {
    auto reasons = outcome_.file.unlearned;
    std::erase_if(reasons, [&](const auto& entry) { return !durations_.contains(entry.first); });
    return reasons;
  }

  std::string headline() const {
    const std::size_t learned = learned_now().size();
    const std::size_t selected = learned + unlearned().size() + outcome_.lesson.unstarted.size();
    const std::string count = fmt::format("{} of {}", learned, counted(selected, "test"));
    if (outcome_.gaps) {
      return fmt::format("Watched {}, and wrote nothing.", count);
    }
    return fmt::format(
        fmt::runtime(outcome_.written ? "Learned {}, and wrote {}." : "Learned {}. {} is up to date."), count,
        outcome_.run.tree.claims_file.string());
  }

  std::string users_text(const Shared& shared) const {
    Strings names;
    for (const LearnedUser& user : shared.users) {
      if (!has_it_to_itself(*shared.resource, user)) {
        names.push_back(shortened(graph_.jobs[user.job].name) + (user.leaves_state ? "" : " (reads)"));
      }
    }
    if (names.empty()) {
      return fmt::format("{} tests each have it in a private network", shared.users.size());
    }
    const char* rule = std::array{"take turns", "keep their order", "wait for the first to make it"}.at(
        static_cast<std::size_t>(shared.resource->rule));
    // Tests that this run left out have no time.
    const std::string time = shared.cost > 0 ? ", for " + duration_text(shared.cost) : "";
    return fmt::format(
        "{}{}: {}", names.size() == 1 ? "1 test claims it" : fmt::format("{} tests {}", names.size(), rule),
        time, first_few(names, kMostNames));
  }

  // Many tests add files to a folder, and it is the few that list it that tie them together.
  std::string listers_text(const Shared& shared) const {
    if (!shared.resource->name.starts_with(learned::kListing)) {
      return {};
    }
    Strings names;
    for (const LearnedUser& user : shared.users) {
      const Job& job = graph_.jobs[user.job];
      if (outcome_.file.tests.at(job.id).contains(shared.resource->name)) {
        names.push_back(shortened(job.name));
      }
    }
    return names.empty()
               ? ""
               : fmt::format("; the folder is listed, as by a wildcard, in {}", first_few(names, kMostNames));
  }

  // A group of tests often shares many files in one way.
  void add_shared(Strings& lines) const {
    Strings rows;
    std::map<std::string, Strings> resources_of_row;
    for (const Shared& shared : shared_) {
      const auto [row, is_new] = resources_of_row.try_emplace(users_text(shared) + listers_text(shared));
      row->second.push_back(shared.resource->name);
      if (is_new) {
        rows.push_back(row->first);
      }
    }
    lines.insert(lines.end(),
                 {"", rows.empty() ? "No two tests conflict." : "What is shared, the costliest first:"});
    for (std::size_t at = 0; at < std::min(kMostRows, rows.size()); ++at) {
      lines.insert(lines.end(), {"  " + first_few(resources_of_row[rows[at]], 2), "    " + rows[at]});
    }
    if (rows.size() > kMostRows) {
      lines.push_back(fmt::format("  and {} more; --json lists them all", rows.size() - kMostRows));
    }
  }

  void add_unlearned(Strings& lines) const {
    std::map<std::string, Strings> by_reason;
    for (const auto& [id, reason] : unlearned()) {
      by_reason[reason].push_back(shortened(outcome_.record.plan.jobs[outcome_.record.indexes.at(id)].name));
    }
    if (!by_reason.empty()) {
      lines.insert(lines.end(), {"", "Unlearned. Each ordinary one runs alone, unless it is PARALLEL_SAFE:"});
    }
    for (const auto& [reason, names] : by_reason) {
      lines.push_back(fmt::format("  {}: {}", first_few(names, kMostNames), reason));
    }
  }

  void add_gaps(Strings& lines) const {
    const std::string file = outcome_.run.tree.claims_file.string();
    lines.insert(lines.end(),
                 {"", outcome_.gaps->empty() ? file + " covers all that was seen."
                                             : file + " does not cover these. Run 'interlock learn':"});
    for (const Gap& gap : *outcome_.gaps) {
      lines.push_back(fmt::format("  {}: {}", gap.test, gap.problem));
    }
  }

  const LearnOutcome& outcome_;
  const Graph& graph_;
  Durations durations_;
  std::vector<Shared> shared_;
  Strings warnings_;
  Micros serial_ = 0;
  Micros shortest_ = 0;
  std::string limit_;  ///< What takes that long
  Micros on_processors_ = 0;
};

}  // namespace

std::string learn_report(const LearnOutcome& outcome, bool as_json) {
  const Findings findings(outcome);
  return as_json ? dump_json(findings.json(), 2) + "\n" : findings.text();
}

}  // namespace interlock
