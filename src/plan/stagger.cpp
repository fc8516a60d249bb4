#include "plan/stagger.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "plan/sandbox_groups.hpp"

namespace interlock {
namespace {

// 0, 1/2, 1/4, 3/4, 1/8 and so on: well apart, however many runs there will be.
double offset_of(std::size_t run) {
  double offset = 0;
  for (double half = 0.5; run > 0; run /= 2) {
    offset += run % 2 == 1 ? half : 0;
    half /= 2;
  }
  return offset;
}

class Stagger {
 public:
  Stagger(const Graph& graph, const Plan& plan, const Durations& durations, const Rivalry& rivalry)
      : graph_(graph),
        plan_(plan),
        rivalry_(rivalry),
        expected_(expected_durations(plan, durations)),
        urgency_(urgencies(graph, plan, durations)),
        length_(std::accumulate(expected_.begin(), expected_.end(), Micros{0}) / rivalry.slots) {}

  Indexes order() const {
    Indexes usual = all_indexes(plan_.steps.size());
    std::ranges::stable_sort(usual, std::greater(), [&](std::size_t at) { return urgency_[at]; });
    Indexes steps = usual;
    rotate_small_tests(steps);
    if (rivalry_.waiters_take_slots) {
      postpone_longest_queue(steps);
    }
    return steps == usual ? Indexes() : steps;
  }

 private:
  bool is_unordered(std::size_t at) const {
    const Step& step = plan_.steps[at];
    return step.after.empty() && step.dependents.empty() && step.needed_suites.empty() &&
           step.member_of.empty();
  }

  // No test overlaps itself, so runs that keep one order wait for each other test after test. A long test
  // keeps its place, since it must not come last.
  void rotate_small_tests(Indexes& steps) const {
    const auto is_own_lease = [](const EffectiveClaim& claim) {
      return claim.origin == ClaimOrigin::SameTest;
    };
    Indexes places;
    Indexes tests;
    for (std::size_t place = 0; place < steps.size(); ++place) {
      const std::size_t at = steps[place];
      if (is_unordered(at) && urgency_[at] == expected_[at] && expected_[at] <= length_ / 4 &&
          std::ranges::any_of(plan_.steps[at].claims, is_own_lease)) {
        places.push_back(place);
        tests.push_back(at);
      }
    }
    const auto first =
        static_cast<std::size_t>(offset_of(rivalry_.runs_ahead) * static_cast<double>(tests.size()));
    for (std::size_t at = 0; at < tests.size(); ++at) {
      steps[places[at]] = tests[(first + at) % tests.size()];
    }
  }

  // Its first job would sit in a slot while the runs ahead use the resource. It is put off for about that
  // long, but never so far that this run would end later alone.
  void postpone_longest_queue(Indexes& steps) const {
    std::map<std::string_view, double> queues;
    for (const std::size_t at : steps) {
      for (const auto& claim : plan_.steps[at].claims) {
        if (const double fraction = fraction_of(graph_, claim);
            fraction > 0 && !claim.resource.starts_with("workspace:") && !is_in_sandbox(claim.resource)) {
          queues[claim.resource] += fraction * static_cast<double>(expected_[at]);
        }
      }
    }
    if (queues.empty()) {
      return;
    }
    const auto longest = std::ranges::max_element(queues, {}, [](const auto& queue) { return queue.second; });
    const auto queue = static_cast<Micros>(longest->second);
    const Micros delay = std::min(queue * static_cast<Micros>(rivalry_.runs_ahead), length_ - queue);
    const auto is_free = [&](std::size_t at) {
      return !is_unordered(at) ||
             std::ranges::count(plan_.steps[at].claims, longest->first, &Claim::resource) == 0;
    };
    auto end = steps.begin();
    for (Micros work = 0; end != steps.end(); ++end) {
      work += is_free(*end) ? expected_[*end] : 0;
      if (work > delay * rivalry_.slots) {
        break;
      }
    }
    std::stable_partition(steps.begin(), end, is_free);
  }

  const Graph& graph_;
  const Plan& plan_;
  const Rivalry& rivalry_;
  const std::vector<Micros> expected_;
  const std::vector<Micros> urgency_;
  const Micros length_;  ///< Of the run, with all its slots busy
};

}  // namespace

Indexes staggered_order(const Graph& graph, const Plan& plan, const Durations& durations,
                        const Rivalry& rivalry) {
  return rivalry.runs_ahead == 0 || rivalry.slots < 2 ? Indexes()
                                                      : Stagger(graph, plan, durations, rivalry).order();
}

}  // namespace interlock
