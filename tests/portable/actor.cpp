// The program that the portable tests run: interlock-actor <role> <argument>...
// A role that takes an address calls the test there, and goes on until the test hangs up.

#include <cstdio>
#include <fstream>
#include <functional>

#include "base/environment.hpp"
#include "evidence/folder.hpp"
#include "lease/lease_client.hpp"
#include "platform/process_identity.hpp"
#include "platform/process_tree.hpp"
#include "platform/signals.hpp"
#include "platform/terminal.hpp"
#include "process/capture.hpp"
#include "supervise/attempt.hpp"

using namespace interlock;

namespace {

int print(const std::string& bytes) {
  return std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() ? 0 : 1;
}

Channel call_test(const std::string& address, const std::string& role) {
  Channel test = Channel::connect(address);
  test.send({{role, token_of(own_process())}});
  return test;
}

// It answers each message with the same parts, and writes them to the handles that came with it.
int stay(const std::string& address, const std::string& role) {
  Channel test = call_test(address, role);
  while (const auto message = test.receive()) {
    for (const Numbered& passed : message->handles) {
      write_some(passed.handle, std::to_string(passed.number) + message->parts.at(0));
    }
    test.send({message->parts});
  }
  return 0;
}

int leave_survivor(const Strings& given) {
  spawn({{own_program(), "survive", given.at(0)}, own_environment()});
  return stay(given[0], "parent");
}

// As the hook does.
int leave_helper(const Strings& given) {
  leave_unshared_console();
  Helper helper = start_helper("helper");
  helper.channel.send({given});
  return helper.channel.receive() ? 0 : 1;
}

int outlive_starter(const Strings& /*given*/) {
  Channel starter = helper_channel();
  const Message order = starter.receive().value();
  starter.send(order);
  starter = {};
  return stay(order.parts.at(0), "helper");
}

int survive(const Strings& given) {
  const StopSignals unheeded;
  return stay(given.at(0), "survivor");
}

int report_signal(const Strings& given) {
  const StopSignals signals;
  const Channel test = call_test(given.at(0), "listener");
  Poller poller;
  poller.add(signals.handle());
  poller.add(test.handle());
  poller.wait(kNever);
  const auto received = signals.take();
  test.send({{received ? signal_name(received->signal) : ""}});
  return 7;
}

// As a guardian does for KEEP_PROCESSES.
int supervise_and_leave(const Strings& given) {
  ProcessTree tree;
  tree.start(
      {{own_program(), "leave-survivor", given.at(0)}, own_environment(), "", process_traits(), {}, true});
  while (tree.reap() && !tree.main_status()) {
    wait_readable(tree.handle(), kNever);
  }
  return tree.reap() ? 0 : 1;
}

// Runs another role as an attempt with this log and timeout, and exits with the AttemptEnd.
int attempt(const Strings& given) {
  ProcessTree tree;
  const Pipe never = make_pipe();
  const AttemptRules rules{.log = given.at(0), .timeout = from_seconds(std::stod(given.at(1)))};
  const AttemptControl control{never.reader, [] { return AttemptControl::Order::Continue; }, [] {}};
  Spawn request{{own_program()}, own_environment(), "", process_traits(), inherited_handles()};
  request.command.insert(request.command.end(), given.begin() + 2, given.end());
  const AttemptResult result = AttemptRunner(tree, rules, control).run(std::move(request));
  return result.leftovers || tree.reap() ? 100 : static_cast<int>(result.end);
}

int sleep_for_ever(const Strings& /*given*/) {
  Poller().wait(kNever);
  return 0;
}

int read_wakeups(const Strings& given) {
  const WakeupReader reader(given.at(1), given.at(2) == "create");
  return stay(given[0], "owner");
}

// Adds one to the number in a file, again and again, with only a lease to keep others out.
int count_under_lease(const Strings& given) {
  ignore_incidental_signals();  // As every real client does: a run may leave just as it is being woken
  for (int round = 0; round < std::stoi(given.at(1)); ++round) {
    LeaseClient leases(open_lock_folder(), new_run_id(), {});
    const TicketId ticket = 1;
    leases.request({.id = ticket, .job = "count", .claims = {{"host:counter"}}});
    while (!leases.take(ticket, "", 0)) {
      Poller poller;
      poller.wait(leases.watch(poller) - steady_now());
      leases.sync(poller);
    }
    const int count = std::stoi(read_file(given[0]));
    std::ofstream(fs::path(given[0])) << count + 1;
    leases.leave();
  }
  return 0;
}

int join_and_compact(const Strings& given) {
  Ledger ledger(given.at(0));
  for (int round = 0; round < std::stoi(given.at(1)); ++round) {
    ledger.commit({Change::Kind::Join, {.run = new_run_id()}});
    ledger.commit({Change::Kind::Update, {.run = "gone"}, {.workspace = std::string(20000, 'x')}});
    ledger.compact_beyond(0);
    ledger.check_intact();
  }
  return 0;
}

int flood(const Strings& given) {
  std::string bytes(std::stoul(given.at(0)), '\0');
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    bytes[at] = static_cast<char>(at % 251);
  }
  return print(bytes);
}

int describe_parent(const Strings& /*given*/) {
  const ProcessId parent = parent_process();
  return print(join({token_of(parent), program_of(parent), join(command_line_of(parent), "|"),
                     join(open_files_of(parent), "|")},
                    "\n"));
}

int pass_on(const Strings& command) {
  const Captured inner = capture(command, own_environment());
  return print(inner.output + inner.errors) + inner.status.code;
}

}  // namespace

int main(int count, char** values) {
  const Strings arguments = own_arguments(count, values);
  const std::map<std::string, std::function<int(const Strings&)>> roles{
      {"attempt", attempt},
      {"count", count_under_lease},
      {"crash", [](const Strings&) -> int { __builtin_trap(); }},
      {"describe-parent", describe_parent},
      {"read-wakeups", read_wakeups},
      {"echo", [](const Strings& given) { return print(join(given, std::string(1, '\0'))); }},
      {"exit", [](const Strings& given) { return std::stoi(given.at(0)); }},
      {"find", [](const Strings& given) { return print(find_on_path(given.at(0)).value_or("")); }},
      {"flood", flood},
      {"folder", [](const Strings&) { return print(fs::current_path().filename().string()); }},
      {"helper", outlive_starter},
      {"join", join_and_compact},
      {"leave-helper", leave_helper},
      {"leave-survivor", leave_survivor},
      {"report-signal", report_signal},
      {"run", pass_on},
      {"sleep", sleep_for_ever},
      {"stay", [](const Strings& given) { return stay(given.at(0), "job"); }},
      {"supervise", supervise_and_leave},
      {"survive", survive},
      {"variable", [](const Strings& given) { return print(environment_value(given.at(0)).value_or("")); }}};
  return roles.at(arguments.at(0))({arguments.begin() + 1, arguments.end()});
}
