#include "plan/balance.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <tuple>

namespace interlock {
namespace {

// The steps that one search may spend on weighing choices. Placing alone is linear in the result.
constexpr std::size_t kEffort = 2000000;
constexpr int kMostPackings = 400;
constexpr auto kNoAnchor = static_cast<std::size_t>(-1);

// A bundle, with what the packing needs to know of it.
struct Parcel {
  const Indexes* nodes = nullptr;
  Micros weight = 0;               // Without what it needs
  std::size_t anchor = kNoAnchor;  // The heaviest node that it needs beyond itself
  Micros with_anchor = 0;
  Micros family = 0;  // Of all parcels on its anchor, with the anchor
};

// For each node, the heaviest among itself and all that it needs.
Indexes heaviest_needs(const Workload& workload) {
  const std::size_t count = workload.weights.size();
  std::vector<Indexes> needed_by(count);
  for (std::size_t node = 0; node < count; ++node) {
    for (const std::size_t need : workload.needs[node]) {
      needed_by[need].push_back(node);
    }
  }
  Indexes by_weight = all_indexes(count);
  std::ranges::stable_sort(by_weight, std::greater(),
                           [&](std::size_t node) { return workload.weights[node]; });
  Indexes heaviest(count, kNoAnchor);
  for (const std::size_t heavy : by_weight) {
    for (Indexes todo{heavy}; !todo.empty();) {
      const std::size_t node = todo.back();
      todo.pop_back();
      if (heaviest[node] == kNoAnchor) {
        heaviest[node] = heavy;
        todo.insert(todo.end(), needed_by[node].begin(), needed_by[node].end());
      }
    }
  }
  return heaviest;
}

std::vector<Parcel> make_parcels(const Workload& workload) {
  const auto& weights = workload.weights;
  const Indexes heaviest = heaviest_needs(workload);
  std::vector<const Indexes*> bundle_of(weights.size());
  std::map<std::size_t, Micros> on_anchor;
  std::vector<Parcel> parcels;
  for (const Indexes& bundle : workload.bundles) {
    Parcel& parcel = parcels.emplace_back(Parcel{&bundle});
    for (const std::size_t node : bundle) {
      bundle_of[node] = &bundle;
      parcel.weight += weights[node];
    }
    Micros anchor_weight = 0;
    for (const std::size_t node : bundle) {
      for (const std::size_t need : workload.needs[node]) {
        const std::size_t heavy = bundle_of[heaviest[need]] == &bundle ? need : heaviest[need];
        if (bundle_of[heavy] != &bundle && (parcel.anchor == kNoAnchor || weights[heavy] > anchor_weight)) {
          parcel.anchor = heavy;
          anchor_weight = weights[heavy];
        }
      }
    }
    parcel.with_anchor = parcel.weight + anchor_weight;
    on_anchor[parcel.anchor] += parcel.weight;
  }
  for (Parcel& parcel : parcels) {
    parcel.family =
        parcel.anchor == kNoAnchor ? parcel.weight : weights[parcel.anchor] + on_anchor[parcel.anchor];
  }
  return parcels;
}

// One greedy pass. A parcel goes where it adds least without passing the capacity, so that it stays with
// its setups; among equals, to the lightest shard or, if `tight`, to the fullest.
class Packing {
 public:
  Packing(const Workload& workload, std::size_t count, Micros capacity, bool tight, std::size_t& effort)
      : workload_(workload),
        capacity_(capacity),
        tight_(tight),
        effort_(effort),
        loads_(count),
        homes_(workload.weights.size()),
        last_walk_(workload.weights.size()) {
    for (std::size_t shard = 0; shard < count; ++shard) {
      by_load_.emplace(0, shard);
    }
    effort_ += count + homes_.size();
  }

  void place(const Parcel& parcel) {
    const bool weigh = parcel.anchor != kNoAnchor && effort_ < kEffort;
    const std::size_t shard = weigh ? cheapest_shard(parcel) : likely_shard(parcel);
    by_load_.erase({loads_[shard], shard});
    loads_[shard] += find_missing(parcel, shard);
    by_load_.emplace(loads_[shard], shard);
    for (const std::size_t node : missing_) {
      homes_[node].insert(std::ranges::lower_bound(homes_[node], shard), shard);
    }
    anchored_in_[parcel.anchor] = shard;
  }

  Micros heaviest_load() const { return by_load_.rbegin()->first; }

  std::vector<Indexes> shards() const {
    std::vector<Indexes> shards(loads_.size());
    for (std::size_t node = 0; node < homes_.size(); ++node) {
      for (const std::size_t shard : homes_[node]) {
        shards[shard].push_back(node);
      }
    }
    return shards;
  }

 private:
  // Fills missing_ and returns its weight. A shard has all that its nodes need, so the walk stops at them.
  Micros find_missing(const Parcel& parcel, std::size_t shard) {
    Micros weight = 0;
    ++walk_;
    missing_.clear();
    const auto visit = [&](const Indexes& nodes) {
      effort_ += nodes.size();
      for (const std::size_t node : nodes) {
        if (last_walk_[node] != walk_ &&
            !std::binary_search(homes_[node].begin(), homes_[node].end(), shard)) {
          last_walk_[node] = walk_;
          missing_.push_back(node);
          weight += workload_.weights[node];
        }
      }
    };
    visit(*parcel.nodes);
    for (std::size_t at = 0; at < missing_.size(); ++at) {  // NOLINT(modernize-loop-convert): it grows
      visit(workload_.needs[missing_[at]]);
    }
    return weight;
  }

  std::size_t cheapest_shard(const Parcel& parcel) {
    std::tuple<bool, Micros, Micros, std::size_t> best{true, kNever, 0, 0};
    for (auto at = by_load_.begin(); at != by_load_.end() && (effort_ < kEffort || at == by_load_.begin());
         ++at) {
      const auto [load, shard] = *at;
      const Micros added = find_missing(parcel, shard);
      const bool over = load + added > capacity_;
      best = std::min(best, {over, over ? load + added : added, tight_ ? -load : load, shard});
    }
    return std::get<3>(best);
  }

  // Without a walk: where its anchor went last, or else by its own weight.
  std::size_t likely_shard(const Parcel& parcel) const {
    const Micros room = capacity_ - parcel.weight;
    if (const auto last = anchored_in_.find(parcel.anchor);
        parcel.anchor != kNoAnchor && last != anchored_in_.end() && loads_[last->second] <= room) {
      return last->second;
    }
    const auto too_full = by_load_.upper_bound({room, loads_.size()});
    return (tight_ && too_full != by_load_.begin() ? std::prev(too_full) : by_load_.begin())->second;
  }

  const Workload& workload_;
  const Micros capacity_;
  const bool tight_;
  std::size_t& effort_;
  std::vector<Micros> loads_;
  std::set<std::pair<Micros, std::size_t>> by_load_;
  std::vector<Indexes> homes_;  // The shards that have each node, sorted
  std::map<std::size_t, std::size_t> anchored_in_;
  Indexes missing_;
  Indexes last_walk_;
  std::size_t walk_ = 0;
};

// Heaviest first, by family or not. Each weight is scaled by up to `noise` percent.
void arrange_parcels(std::vector<Parcel>& parcels, bool by_family, std::uint64_t noise,
                     std::mt19937_64& random) {
  std::vector<std::tuple<Micros, std::size_t, Micros, const Indexes*, std::size_t>> keys;
  for (const Parcel& parcel : parcels) {
    const Micros weight = parcel.with_anchor / 100 * static_cast<Micros>(100 + random() % (noise + 1));
    keys.emplace_back(by_family ? -parcel.family : 0, by_family ? parcel.anchor : 0, -weight, parcel.nodes,
                      keys.size());
  }
  std::sort(keys.begin(), keys.end());
  std::vector<Parcel> arranged;
  arranged.reserve(keys.size());
  for (const auto& key : keys) {
    arranged.push_back(parcels[std::get<4>(key)]);
  }
  parcels = std::move(arranged);
}

// What each shard gets, apart from those that a single parcel fills.
Micros fair_share(std::vector<Parcel> parcels, Micros total, Micros shards) {
  std::ranges::sort(parcels, std::greater(), &Parcel::weight);
  for (auto parcel = parcels.begin(); parcel != parcels.end() && parcel->weight > total / shards; ++parcel) {
    total -= parcel->weight;
    --shards;
  }
  return total / shards;
}

}  // namespace

std::vector<Indexes> balance_shards(const Workload& workload, std::size_t count) {
  auto parcels = make_parcels(workload);
  const Micros total = std::accumulate(workload.weights.begin(), workload.weights.end(), Micros{0});
  const Micros share = fair_share(parcels, total, static_cast<Micros>(count));
  Micros floor = total / static_cast<Micros>(count);
  for (const Parcel& parcel : parcels) {
    floor = std::max(floor, parcel.with_anchor);
  }
  // The standard fixes this engine's output, though not that of its distributions.
  std::mt19937_64 random(1);  // NOLINT(cert-msc*)
  std::vector<Indexes> best;
  Micros best_load = kNever;
  std::size_t effort = 0;
  for (int round = 0; round < kMostPackings && effort < kEffort && best_load > floor + floor / 100; ++round) {
    // The first rounds keep strictly to the order of weight.
    arrange_parcels(parcels, round % 4 < 2, round < 8 ? 0 : random() % 100, random);
    const Micros capacity =
        round == 0 ? share + share / 100
                   : best_load - 1 - (best_load - floor) / 100 * static_cast<Micros>(random() % 60);
    Packing packing(workload, count, capacity, round % 2 == 1, effort);
    for (const Parcel& parcel : parcels) {
      packing.place(parcel);
    }
    if (packing.heaviest_load() < best_load) {
      best_load = packing.heaviest_load();
      best = packing.shards();
    }
  }
  std::stable_partition(best.begin(), best.end(), [](const Indexes& shard) { return !shard.empty(); });
  return best;
}

}  // namespace interlock
