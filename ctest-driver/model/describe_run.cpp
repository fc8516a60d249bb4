#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "base/digest.hpp"
#include "base/environment.hpp"
#include "model/build_tree.hpp"
#include "model/planned_run.hpp"
#include "plan/claim_syntax.hpp"
#include "plan/effective_claims.hpp"
#include "plan/sandbox_groups.hpp"
#include "platform/machine.hpp"

namespace interlock {
namespace {

std::string digest_of_job(const RecordedTest& test, const Job& job) {
  std::string text = join(test.command, {"\0", 1});
  for (const auto& [key, value] : test.properties) {
    if (key != "_BACKTRACE_TRIPLES") {
      text += fmt::format("\n{}={}", key, value);
    }
  }
  // Adopting suites reach a test through its policy alone.
  const Policy& policy = job.policy();
  for (const auto& claim : policy.claims) {
    text += fmt::format("\n{} {}", claim_text(claim), claim.shared);
  }
  for (const auto& list : policy.depends_on) {
    text += join(list.names, "\n");
  }
  if (!job.suites.empty()) {
    text += fmt::format("{} {} {} {} {} {} {} {} {}", policy.parallel_safe.value_or(false),
                        policy.orchestrator.value_or(false), policy.hold_for_dependents.value_or(false),
                        policy.keep_processes.value_or(false), policy.timeout.value_or(-1),
                        policy.queue_timeout.value_or(-1), policy.retries.value_or(-1),
                        policy.working_directory.value_or(""), fmt::join(policy.environment, "\n"));
  }
  if (!job.suites.empty() && policy.isolate) {
    text += fmt::format("\nISOLATE {}", fmt::join(policy.isolate->names(), " "));
  }
  return digest_of(text);
}

std::string owner_of(const Graph& graph, const Policy& policy) {
  const auto program = policy.program
                           ? std::ranges::find(graph.groups, "program:" + *policy.program, &Group::id)
                           : graph.groups.end();
  return program == graph.groups.end() ? "" : program->owner;
}

PlannedJob describe_step(const PlannedRun& run, const Step& step) {
  const Job& job = *step.job;
  const Policy& policy = job.policy();
  PlannedJob described{.id = job.id,
                       .name = job.name,
                       .kind = kind_name(job.kind),
                       .command = run.test_of(step).command,
                       .working_directory = run.tree.directory_of(step.index_in_graph),
                       .digest = digest_of_job(run.test_of(step), job),
                       .resources = describe_claims(step),
                       .runs_alone = std::array{"", "declared", "run-serial", "outputs"}.at(
                           static_cast<std::size_t>(step.runs_alone)),
                       .holds_for_dependents = step.holds,
                       .has_outputs = !policy.outputs.empty(),
                       .labels = run.tree.labels_of(step.index_in_graph),
                       .suites = job.suites,
                       .program = policy.program.value_or(""),
                       .owner = owner_of(run.tree.graph, policy),
                       .version = policy.version.value_or(""),
                       .description = policy.description.value_or(""),
                       .uses = policy.uses,
                       .file = job.place.file,
                       .line = job.place.line};
  described.is_learned = run.tree.graph.is_learned(step.index_in_graph);
  if (const auto& group = step.sandbox_group) {
    described.isolate = group->kinds.names();
    described.isolate_is_learned = group->is_learned;
    described.sandbox_group = group->number;
  }
  Indexes must_pass = step.prerequisites;
  must_pass.insert(must_pass.end(), step.setups.begin(), step.setups.end());
  make_unique(must_pass);
  for (const std::size_t earlier : step.after) {
    (std::ranges::binary_search(must_pass, earlier) ? described.depends_on : described.after)
        .push_back(run.plan.steps[earlier].job->id);
  }
  for (const std::size_t suite : step.needed_suites) {
    described.depends_on.push_back(run.tree.graph.groups[suite].id);
  }
  for (const std::size_t earlier : step.learned_after) {
    described.learned_after.push_back(run.plan.steps[earlier].job->id);
  }
  return described;
}

// A learned order pulls no test in, so a filter can take away the one that writes another's input.
void note_left_out_writers(RunPlan& plan, const PlannedRun& run) {
  constexpr std::size_t kMostNamed = 5;
  const Graph& graph = run.tree.graph;
  if (!graph.learned) {
    return;
  }
  std::vector<PlannedJob*> planned(graph.jobs.size());
  for (std::size_t at = 0; at < plan.jobs.size(); ++at) {
    planned[run.plan.steps[at].index_in_graph] = &plan.jobs[at];
  }
  for (const LearnedResource& resource : graph.learned->resources) {
    if (resource.rule != SharedResource::Rule::KeepOrder) {
      continue;
    }
    std::vector<LearnedUser> writers;
    for (const LearnedUser& user : resource.users) {
      if (user.leaves_state && planned[user.job] == nullptr && writers.size() < kMostNamed) {
        writers.push_back(user);
      }
    }
    for (const LearnedUser& writer : writers) {
      const std::string& id = graph.jobs[writer.job].id;
      for (const LearnedUser& user : resource.users) {
        if (planned[user.job] == nullptr || !(user.exclusive || writer.exclusive)) {
          continue;
        }
        Strings& named = planned[user.job]->left_out_writers;
        if (named.size() < kMostNamed && std::ranges::count(named, id) == 0) {
          named.push_back(id);
        }
      }
    }
  }
}

// The catalog sees only the plan, so a name in USES becomes an ID here, where unselected jobs are known too.
void identify_uses(RunPlan& plan, const Graph& graph) {
  std::unordered_map<std::string_view, std::string_view> ids;
  const auto learn = [&](const auto& declared) {
    for (const auto& one : declared) {
      ids.emplace(one.name, one.id);
    }
  };
  const auto identify = [&](auto& users) {
    for (auto& user : users) {
      for (std::string& used : user.uses) {
        if (ids.empty()) {
          learn(graph.groups);
          learn(graph.jobs);
        }
        if (const auto named = ids.find(used); named != ids.end()) {
          used = named->second;
        }
      }
    }
  };
  identify(plan.groups);
  identify(plan.jobs);
}

void join_trace(RunPlan& plan) {
  const auto fields = split(environment_value("TRACEPARENT").value_or(""), "-");
  const auto is_id = [](const std::string& text, std::size_t digits) {
    return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos &&
           text.find_first_not_of('0') != std::string::npos;
  };
  const bool valid = fields.size() == 4 && fields[0] == "00" && is_id(fields[1], 32) &&
                     is_id(fields[2], 16) && (fields[3] == "00" || is_id(fields[3], 2));
  plan.trace_id = valid ? fields[1] : random_hex(32);
  plan.parent_span_id = valid ? fields[2] : "";
}

std::string what_hiding_means(const CtestOptions& options) {
  return fmt::format(
      "ctest's options are out of sight, since {}. Every test takes its leases. "
      "The run counts as serial until CTest starts two tests at once, "
      "and a test that has to wait gets {} unless it has a TIMEOUT.",
      options.hidden_by,
      options.timeout > 0 ? "a timeout of " + duration_text(options.timeout) : "no timeout");
}

std::string unlearned_tests_text(const Plan& plan) {
  constexpr std::size_t kMostNamed = 5;
  Strings names;
  for (const Step& step : plan.steps) {
    if (step.alone_in_project) {
      names.push_back(step.job->name);
    }
  }
  if (names.empty()) {
    return {};
  }
  return fmt::format("{} unlearned, so {} alone: {}. 'interlock learn' finds what {}.",
                     counted(names.size(), "test") + (names.size() == 1 ? " is" : " are"),
                     names.size() == 1 ? "it runs" : "each runs", first_few(names, kMostNamed),
                     names.size() == 1 ? "it shares" : "they share");
}

Strings limitations_of(const PlannedRun& run) {
  Strings limitations = run.plan.notes;
  if (run.options.hidden() && run.options.understood) {
    limitations.push_back(what_hiding_means(run.options));
  }
  if (run.options.selection_hidden) {
    limitations.emplace_back(
        "ctest's selection was out of sight: a test that it never tried to start is not listed.");
  }
  if (run.options.stop_time != kNever) {
    limitations.emplace_back("ctest had a stop time: a test that it had not started by then is not listed.");
  }
  if (run.tree.custom_was_replaced) {
    limitations.emplace_back(
        "CTestCustom.cmake was replaced after configuring, so this evidence was finished only after ctest "
        "had returned.");
  }
  std::ranges::move(warnings_about(run), std::back_inserter(limitations));
  return limitations;
}

}  // namespace

Strings warnings_about(const PlannedRun& run) {
  Strings warnings = run.plan.warnings;
  if (const auto unlearned = unlearned_tests_text(run.plan); !unlearned.empty()) {
    const bool is_shard = run.request && run.request->shard;
    warnings.push_back(
        unlearned +
        (is_shard ? " Until then, a shard may lack a test that an unlearned one relies on." : ""));
  }
  if (run.tree.lacks_named_claims) {
    warnings.push_back(fmt::format("{} names {}, which does not exist, so no learned claims apply.",
                                   kClaimsVariable, run.tree.claims_file.string()));
  }
  if (!run.options.understood) {
    warnings.push_back(what_hiding_means(run.options));
  }
  if (run.tree.started_above) {
    warnings.emplace_back(
        "ctest started above the build tree that enables Interlock: tests that it read before that tree run "
        "without leases. 'interlock run' covers them all.");
  }
  return warnings;
}

std::vector<PlannedClaim> describe_claims(const Step& step) {
  std::vector<PlannedClaim> described;
  bool lists_outputs = false;
  for (const auto& claim : step.listed_claims()) {
    // One entry stands for all the paths, which are not named.
    if (claim.origin == ClaimOrigin::Output && (claim.shared || std::exchange(lists_outputs, true))) {
      continue;
    }
    const bool counted = is_counted(claim);
    described.push_back({resource_name(claim.resource),
                         claim.shared ? "shared" : (counted ? "counted" : "exclusive"),
                         static_cast<std::int64_t>(claim.slots.size()), counted ? claim.slots.front() : 0,
                         origin_name(claim.origin), is_in_sandbox(claim.resource)});
    if (is_project_gate(claim.resource)) {
      described.back().origin = kProjectGateOrigin;
    } else if (claim.origin == ClaimOrigin::Gate) {
      // The host's gate and the checkout's always share a mode, so one lease serves both.
      described.push_back(described.back());
      described.back().name = kWorkspaceGate;
    }
  }
  return described;
}

RunPlan describe_run(const PlannedRun& run, const std::string& run_id) {
  const TestTree& tree = run.tree;
  const auto configuration = tree.configuration.empty() ? build_type_of(tree.top.build) : tree.configuration;
  RunPlan plan{.run_id = run_id,
               .started_at = wall_now(),
               .scope = {.project = tree.top.project,
                         .workspace = tree.workspace.string(),
                         .source_dir = tree.top.source.string(),
                         .build_dir = tree.build_folder().string(),
                         .configuration = configuration,
                         .host = host_name(),
                         .commit = run.commit ? *run.commit : commit_of(tree.workspace),
                         .caller = run.request ? "interlock run" : "ctest",
                         .slots = run.options.hidden() ? 0 : run.slots(),
                         .shard = run.request ? run.request->shard : std::nullopt},
               .limitations = limitations_of(run),
               .fail_on_flaky = run.request && run.request->fail_on_flaky,
               .selection_unknown = run.options.may_leave_tests_out()};
  join_trace(plan);
  plan.jobs.reserve(run.plan.steps.size());
  for (const Step& step : run.plan.steps) {
    plan.jobs.push_back(describe_step(run, step));
  }
  note_left_out_writers(plan, run);
  for (const Group& group : tree.graph.groups) {
    const Policy& policy = group.policy;
    plan.groups.push_back({group.id, group.name,
                           group.owner.empty() ? owner_of(tree.graph, policy) : group.owner,
                           policy.program.value_or(""), policy.version.value_or(""),
                           policy.description.value_or(""), policy.uses, group.place.file, group.place.line});
  }
  identify_uses(plan, tree.graph);
  return plan;
}

}  // namespace interlock
