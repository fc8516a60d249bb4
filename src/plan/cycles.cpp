#include "plan/cycles.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace interlock {

namespace {

class Walk {
 public:
  Walk(std::size_t nodes, const std::function<const Indexes&(std::size_t)>& waits_for,
       const AwaitedSets& sets)
      : waits_for_(waits_for), sets_(sets), visits_(nodes, Visit::Unseen), members_done_(sets.count) {}

  Ordering from(const Indexes& roots) && {
    for (const std::size_t root : roots) {
      enter(root);
      while (!path_.empty()) {
        const std::size_t node = take_next(path_.back());
        if (node == kNoNode) {
          leave();
        } else if (visits_[node] == Visit::OnPath) {
          std::ranges::transform(std::ranges::find(path_, node, &Frame::node), path_.end(),
                                 std::back_inserter(result_.cycle), &Frame::node);
          result_.cycle.push_back(node);
          return std::move(result_);
        } else {
          enter(node);
        }
      }
    }
    return std::move(result_);
  }

 private:
  enum class Visit : char { Unseen, OnPath, Done };
  struct Frame {
    std::size_t node = 0;
    std::size_t reached_at = 0;
    std::size_t next_edge = 0;
  };
  static constexpr std::size_t kNoNode = SIZE_MAX;

  void enter(std::size_t node) {
    if (visits_[node] == Visit::Unseen) {
      visits_[node] = Visit::OnPath;
      path_.push_back({node, result_.order.size()});
    }
  }

  void leave() {
    visits_[path_.back().node] = Visit::Done;
    result_.order.push_back(path_.back().node);
    result_.reached_at.push_back(path_.back().reached_at);
    path_.pop_back();
  }

  std::size_t first_open_member(std::size_t set) {
    const Indexes& members = sets_.members_of(set);
    std::size_t& done = members_done_[set];
    while (done < members.size() && visits_[members[done]] == Visit::Done) {
      ++done;
    }
    return done < members.size() ? members[done] : kNoNode;
  }

  std::size_t take_next(Frame& frame) {
    std::size_t member = kNoNode;
    if (sets_.count > 0) {
      for (const std::size_t set : sets_.awaited_by(frame.node)) {
        member = std::min(member, first_open_member(set));
      }
    }
    const Indexes& edges = waits_for_(frame.node);
    const bool takes_edge = frame.next_edge < edges.size() && edges[frame.next_edge] <= member;
    return takes_edge ? edges[frame.next_edge++] : member;
  }

  const std::function<const Indexes&(std::size_t)>& waits_for_;
  const AwaitedSets& sets_;
  std::vector<Visit> visits_;
  Indexes members_done_;  ///< For each set, how many of its first members are
  std::vector<Frame> path_;
  Ordering result_;
};

}  // namespace

Ordering order_by_dependencies(std::size_t nodes, const Indexes& roots,
                               const std::function<const Indexes&(std::size_t)>& waits_for,
                               const AwaitedSets& sets) {
  return Walk(nodes, waits_for, sets).from(roots);
}

std::vector<Indexes> find_cycles(std::size_t nodes,
                                 const std::function<const Indexes&(std::size_t)>& waits_for,
                                 const AwaitedSets& sets, std::size_t most) {
  const Indexes none;
  std::vector<bool> is_taken(nodes);
  const auto remaining = [&](std::size_t node) -> auto& {
    return is_taken[node] ? none : waits_for(node);
  };
  AwaitedSets remaining_sets = sets;
  remaining_sets.awaited_by = [&](std::size_t node) -> auto& {
    return is_taken[node] ? none : sets.awaited_by(node);
  };
  std::vector<Indexes> cycles;
  while (cycles.size() < most) {
    Indexes cycle = order_by_dependencies(nodes, all_indexes(nodes), remaining, remaining_sets).cycle;
    if (cycle.empty()) {
      break;
    }
    for (const std::size_t node : cycle) {
      is_taken[node] = true;
    }
    cycles.push_back(std::move(cycle));
  }
  return cycles;
}

Indexes all_indexes(std::size_t count) {
  Indexes indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

void make_unique(Indexes& indexes) {
  std::ranges::sort(indexes);
  indexes.erase(std::unique(indexes.begin(), indexes.end()), indexes.end());
}

}  // namespace interlock
