#include "supervise/guardian_pool.hpp"

#include <algorithm>

#include "supervise/guardian.hpp"

namespace interlock {

GuardianPool::Guardian& GuardianPool::idle_guardian() {
  if (const auto idle = std::ranges::find(guardians_, 0U, &Guardian::attempt); idle != guardians_.end()) {
    return *idle;
  }
  Guardian& fresh = guardians_.emplace_back(Guardian{start_guardian(address_, ledger_mark_)});
  fresh.token = token_of(fresh.process.id);
  return fresh;
}

void GuardianPool::start(std::size_t job, std::uint64_t attempt, const GuardianOrder& order, Spawn request) {
  Guardian& guardian = idle_guardian();
  guardian.has_moved_in = order.moves_guardian_into(request.sandbox);
  guardian.process.channel.send(encode_order(order, std::move(request)));
  guardian.job = job;
  guardian.attempt = attempt;
  guardian.leaves_processes = order.leftovers == LeftoverOrder::Leave;
}

void GuardianPool::stop(std::uint64_t attempt, bool interrupted) {
  if (const auto guardian = std::ranges::find(guardians_, attempt, &Guardian::attempt);
      guardian != guardians_.end()) {
    guardian->process.channel.send({{std::string(interrupted ? guard::kStopInterrupted : guard::kStop)}});
  }
}

void GuardianPool::dismiss() {
  for (const Guardian& guardian : guardians_) {
    if (guardian.retiring) {
      stop(guardian.attempt, false);
    }
  }
}

void GuardianPool::watch(Poller& poller) const {
  for (const Guardian& guardian : guardians_) {
    poller.add(guardian.process.channel.handle());
  }
}

GuardianNews GuardianPool::understand(Guardian& guardian, const Message& message) {
  GuardianNews news{GuardianNews::Kind::Cleared, guardian.job, guardian.attempt};
  if (message.parts.at(0) == guard::kReady) {
    news.kind = GuardianNews::Kind::Ready;
    return news;
  }
  if (message.parts[0] == guard::kEnded) {
    news.kind = GuardianNews::Kind::Ended;
    news.report = decode_report(message);
    guardian.retiring = guardian.leaves_processes && news.report.result.leftovers;
  }
  if (!news.report.result.leftovers) {
    guardian.attempt = 0;
  }
  return news;
}

std::vector<GuardianNews> GuardianPool::read(const Poller& poller) {
  std::vector<GuardianNews> news;
  guardians_.remove_if([&](Guardian& guardian) {
    Channel& channel = guardian.process.channel;
    if (!poller.ready(channel.handle())) {
      return false;
    }
    while (const auto message = channel.poll()) {
      news.push_back(understand(guardian, *message));
    }
    const bool retired = (guardian.retiring || guardian.has_moved_in) && guardian.attempt == 0;
    if (channel.closed() && !retired) {
      news.push_back({GuardianNews::Kind::Died, guardian.job, guardian.attempt});
    }
    return retired || channel.closed();
  });
  return news;
}

bool GuardianPool::busy() const {
  return std::ranges::any_of(guardians_, [](const Guardian& guardian) { return guardian.attempt != 0; });
}

}  // namespace interlock
