#include "cli/exec.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/tree_choice.hpp"
#include "coordinator/job_environment.hpp"
#include "coordinator/lease_terms.hpp"
#include "coordinator/sole_lease.hpp"
#include "evidence/folder.hpp"
#include "lease/run_variable.hpp"
#include "model/machine_facts.hpp"
#include "plan/claim_syntax.hpp"
#include "platform/process_identity.hpp"
#include "platform/signals.hpp"
#include "supervise/guardian.hpp"
#include "supervise/guardian_protocol.hpp"
#include "supervise/sweep.hpp"

namespace interlock {
namespace {

constexpr int kExitNotRunnable = 126;
constexpr int kExitNotFound = 127;

struct ExecOptions {
  Strings resources;
  Strings shared;
  bool exclusive = false;
  std::optional<double> queue_timeout;
  Strings command;
};

std::vector<Claim> exec_claims(const ExecOptions& options, const MachineFacts& machine,
                               const Resources& resources) {
  Policy policy;
  Keywords keywords;
  keywords.values = {{"RESOURCES", options.resources}, {"SHARED_RESOURCES", options.shared}};
  if (machine.job_slots) {
    keywords.values.push_back({"RESOURCES", {std::string(kProcessors) + "=1"}});
  }
  add_keywords(policy, keywords, "exec");
  for (const Claim& claim : policy.claims) {
    if (const auto problem = why_too_large(claim, resources); !problem.empty()) {
      throw UsageError(
          problem + (resources.contains(claim.resource) ? "" : ", or for exec in INTERLOCK_RESOURCE_SPEC"));
    }
  }
  policy.claims.push_back({std::string(kGate), !options.exclusive});
  return policy.claims;
}

// This process and its guardian each cover the other's death.
class Execution {
 public:
  explicit Execution(const ExecOptions& options)
      : limits_(read_queue_limits(seconds_option("--queue-timeout", options.queue_timeout))),
        request_{options.command, own_environment(), "", process_traits(), inherited_handles()} {
    const auto machine = read_machine_facts({});
    resources_ = size_resources({}, machine);
    claims_ = exec_claims(options, machine, resources_);
  }

  ExitStatus run(const std::string& program) {
    ignore_incidental_signals();
    const auto workspace = workspace_of(fs::current_path());
    RunEntry entry{workspace.string(), token_of(own_process())};
    Ticket ticket{.job = fs::path(program).filename().string(), .claims = claims_};
    for (Claim& claim : ticket.claims) {
      if (const auto resource = resources_.find(claim.resource); resource != resources_.end()) {
        entry.pools[claim.resource] = resource->second.pool;
      }
      claim.resource = board_name(claim.resource, folder_identity(workspace));
    }
    Lessee lessee(open_lock_folder(), new_run_id(), entry);
    Helper guardian = start_guardian(lessee.address());
    ticket.guardian = token_of(guardian.id);
    const auto lease = wait_for_sole_lease(lessee, std::move(ticket), limits_, signals_.handle(),
                                           [](const std::string& line) { fmt::print(stderr, "{}", line); });
    ExitStatus status{lease.expired_because.empty() ? kExitCancelled : kExitQueueTimeout};
    if (lease.shares) {
      request_.command[0] = program;
      set_variable(request_.environment, kRunIdsVariable, run_ids_for_jobs(lessee.address().run));
      status = supervise(guardian.channel, *lease.shares);
    } else if (!lease.expired_because.empty()) {
      fmt::print(stderr, "interlock: the command did not start: {}\n", printable(lease.expired_because));
    }
    guardian.channel = {};
    lessee.leave();
    tree_.follow(guardian.id);
    while (tree_.reap() && !tree_.main_status()) {
      wait_readable(tree_.handle(), kNever);
    }
    return status;
  }

 private:
  ExitStatus supervise(Channel& guardian, const std::vector<Shares>& shares) {
    Grants grants;
    for (std::size_t at = 0; at < claims_.size(); ++at) {
      if (const auto resource = resources_.find(claims_[at].resource); resource != resources_.end()) {
        grants[resource->first] = claims_[at].shared ? resource->second.pool.items : shares[at];
      }
    }
    pass_items(request_.environment, grants, resources_);
    guardian.send(encode_order({}, std::move(request_)));
    const auto ended = next_message(guardian);
    const AttemptResult result = ended ? decode_report(*ended).result : AttemptResult();
    if (!ended || (result.leftovers && !next_message(guardian))) {
      sweep(tree_);
      fmt::print(stderr, "interlock: the command's guardian process died\n");
      return {kExitFailed};
    }
    if (result.end == AttemptEnd::NotStarted) {
      fmt::print(stderr, "interlock: the command could not be started: {}\n", result.start_error);
      return {kExitNotRunnable};
    }
    return result.end == AttemptEnd::Stopped ? ExitStatus{kExitCancelled} : result.status;
  }

  // The terminal's Ctrl-C reaches the command too, which may be one that carries on, such as a debugger.
  std::optional<Message> next_message(Channel& guardian) const {
    auto message = guardian.poll();
    while (!message && !guardian.closed()) {
      Poller poller;
      poller.add(guardian.handle());
      poller.add(signals_.handle());
      poller.wait(kNever);
      if (const auto received = signals_.take(); received && !received->from_keyboard) {
        guardian.send({{std::string(guard::kStop)}});
      }
      message = guardian.poll();
    }
    return message;
  }

  const QueueLimits limits_;
  Spawn request_;
  Resources resources_;
  std::vector<Claim> claims_;
  const StopSignals signals_;
  ProcessTree tree_;
};

int execute(const ExecOptions& options) {
  const auto& name = options.command.at(0);
  const auto program = fs::path(name).has_parent_path() ? std::optional(name) : find_on_path(name);
  if (!program || !fs::exists(*program)) {
    fmt::print(stderr, "interlock: cannot find the program '{}'\n", printable(name));
    return kExitNotFound;
  }
  const ExitStatus status = Execution(options).run(*program);
  if (status.signal != 0) {
    die_by_signal(status.signal);
  }
  return status.code;
}

}  // namespace

Verb exec_verb() {
  auto options = std::make_shared<ExecOptions>();
  return {
      "exec",
      "Run any command under leases",
      "Examples:\n"
      "  interlock exec --resource host:gpu -- ./benchmark\n"
      "  interlock exec --exclusive -- make profile\n"
      "What the command leaves running is ended before its leases go. Exit status: the command's,\n"
      "75 if the wait expired, 2 for bad usage, 130 if cancelled.",
      {{"--resource", &options->resources, "CLAIM", "An exclusive or counted claim; repeatable"},
       {"--shared", &options->shared, "RESOURCE", "A shared claim; repeatable"},
       {"--exclusive", &options->exclusive, "", "Run alone on the machine"},
       {"--queue-timeout", &options->queue_timeout, "SECONDS",
        "Give up waiting after this long; 0 never queues"},
       {"command", &options->command, "-- COMMAND...", "The command and its arguments, after --", {}, true}},
      [options] { return execute(*options); }};
}

}  // namespace interlock
