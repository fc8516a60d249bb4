#include "coordinator/warden.hpp"

#include "catalog/catalog.hpp"
#include "coordinator/coordinator.hpp"
#include "evidence/folder.hpp"
#include "evidence/run_record.hpp"
#include "lease/run_lock.hpp"
#include "platform/signals.hpp"
#include "platform/temp_store.hpp"
#include "supervise/sweep.hpp"

namespace interlock {

int warden_main() {
  ignore_incidental_signals();
  const StopSignals never_read;  // The coordinator handles these, and the warden has to outlive it
  Channel hook = helper_channel();
  ProcessTree tree;
  const auto order = hook.receive();
  if (!order) {
    return 0;
  }
  // Our parent is the hook, which is in ctest's process group and waits for our reply.
  tree.anchor_group_of(parent_process());
  Helper coordinator = start_helper("__coordinator");
  tree.follow(coordinator.id);
  coordinator.channel.send(*order);
  auto reply = coordinator.channel.receive();
  std::optional<RunLock> run_lock;
  std::vector<Numbered> ledger_mark;
  std::string evidence;
  std::optional<LiveFolder> live_evidence;  // the run is not dead while this process may finish it
  if (reply && reply->parts.size() > kStartAddress) {
    ledger_mark = std::exchange(reply->handles, {});
    evidence = reply->parts[kStartEvidence];
    live_evidence.emplace(evidence);
    run_lock.emplace(RunAddress::from_strings({reply->parts.begin() + kStartAddress, reply->parts.end()}),
                     RunLock::Role::Further);
  }
  if (reply) {
    hook.send(*reply);
  }
  reply.reset();
  hook = {};

  while (tree.reap() && !tree.main_status()) {
    wait_readable(tree.handle(), kNever);
  }
  const auto status = tree.main_status().value_or(ExitStatus{1});
  if (status.code == 0 && status.signal == 0) {
    return 0;
  }
  sweep(tree, [&] { return run_lock && run_lock->is_shared(); });
  clear_abandoned_stores();
  run_lock.reset();
  ledger_mark.clear();
  if (!evidence.empty()) {
    finish_abandoned(evidence, "the run's coordinator died", build_catalog);
  }
  return 1;
}

}  // namespace interlock
