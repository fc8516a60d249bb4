#include "plan/added_order.hpp"

#include <algorithm>

namespace interlock {

AddedOrder::AddedOrder(Plan& plan, bool drops_implied)
    : plan_(plan),
      drops_implied_(drops_implied),
      earlier_(earlier_nodes(plan)),
      later_(plan.nodes()),
      added_earlier_(plan.nodes()),
      added_later_(plan.nodes()),
      lifetimes_(plan.steps.size()) {
  for (std::size_t node = 0; node < earlier_.size(); ++node) {
    for (const std::size_t before : earlier_[node]) {
      later_[before].push_back(node);
    }
  }
}

// The steps during which a service or a hold may be up.
const Indexes& AddedOrder::lifetime_of(std::size_t step) {
  Indexes& steps = lifetimes_[step];
  if (steps.empty()) {
    steps = downstream_of(plan_, step);
    steps.push_back(step);
    std::ranges::copy(plan_.steps[step].later_users, std::back_inserter(steps));
  }
  return steps;
}

void AddedOrder::mark(Direction direction, Indexes frontier, std::vector<bool>& marks) const {
  const bool forward = direction == Direction::Later;
  while (!frontier.empty()) {
    const std::size_t node = frontier.back();
    frontier.pop_back();
    if (!marks[node]) {
      marks[node] = true;
      std::ranges::copy((forward ? later_ : earlier_)[node], std::back_inserter(frontier));
      std::ranges::copy((forward ? added_later_ : added_earlier_)[node], std::back_inserter(frontier));
    }
  }
}

// What the holder comes after, the steps behind it need not name. So services that must take turns form a
// chain, with edges that grow with their number and not with its square.
void AddedOrder::leave_holder() {
  if (!holder_) {
    return;
  }
  Indexes& before = added_earlier_[*holder_];
  Indexes& behind = added_later_[*holder_];
  make_unique(before);
  make_unique(behind);
  if (!drops_implied_ || !plan_.steps[*holder_].is_service()) {
    return;
  }
  for (const std::size_t step : behind) {
    std::erase_if(added_earlier_[step],
                  [&](std::size_t at) { return std::ranges::binary_search(before, at); });
  }
  for (const std::size_t step : before) {
    std::erase_if(added_later_[step], [&](std::size_t at) { return std::ranges::binary_search(behind, at); });
  }
}

void AddedOrder::turn_to(std::size_t holder) {
  leave_holder();
  holder_ = holder;
  follows_holder_.assign(plan_.nodes(), false);
  precedes_lifetime_.assign(plan_.nodes(), false);
  mark(Direction::Later, {holder}, follows_holder_);
  mark(Direction::Earlier, lifetime_of(holder), precedes_lifetime_);
}

bool AddedOrder::keep_apart(std::size_t other) {
  const auto add = [&](const Indexes& first, std::size_t then) {
    for (const std::size_t step : first) {
      added_earlier_[then].push_back(step);
      added_later_[step].push_back(then);
    }
  };
  const Indexes others = plan_.steps[other].is_service() ? lifetime_of(other) : Indexes{other};
  if (std::ranges::none_of(others, [&](std::size_t step) -> bool { return follows_holder_[step]; })) {
    add(others, *holder_);
    mark(Direction::Earlier, others, precedes_lifetime_);
    return true;
  }
  if (precedes_lifetime_[other]) {
    return false;
  }
  add(lifetime_of(*holder_), other);
  mark(Direction::Later, {other}, follows_holder_);
  return true;
}

void AddedOrder::commit() {
  leave_holder();
  for (std::size_t at = 0; at < plan_.steps.size(); ++at) {
    for (Indexes* edges : {&plan_.steps[at].after, &plan_.steps[at].added_after}) {
      std::ranges::copy(added_earlier_[at], std::back_inserter(*edges));
      make_unique(*edges);
    }
  }
}

}  // namespace interlock
