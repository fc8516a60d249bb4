#include "plan/shard.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <unordered_set>

#include "base/digest.hpp"
#include "plan/selection.hpp"

namespace interlock {
namespace {

// Jobs that go to one shard together.
struct Bundle {
  Indexes jobs;
  Indexes with_needs;
  std::string first_id;
  Micros weight = 0;
};

std::vector<Bundle> bundle_chains(const Graph& graph, const Indexes& selected) {
  std::multimap<std::string_view, std::size_t> by_name;
  for (const std::size_t job : selected) {
    by_name.emplace(graph.jobs[job].name, job);
  }
  boost::disjoint_sets_with_storage<> chains(graph.jobs.size());
  const auto tie_to = [&](std::size_t job, const std::string& name) {
    for (auto [other, end] = by_name.equal_range(name); other != end; ++other) {
      chains.union_set(job, other->second);
    }
  };
  for (const std::size_t job : selected) {
    tie_to(job, graph.jobs[job].name);
    for (const auto& name : graph.jobs[job].native.depends) {
      tie_to(job, name);
    }
  }
  std::map<std::size_t, Bundle> by_chain;
  for (const std::size_t job : selected) {
    Bundle& bundle = by_chain[chains.find_set(job)];
    bundle.first_id =
        bundle.jobs.empty() ? graph.jobs[job].id : std::min(bundle.first_id, graph.jobs[job].id);
    bundle.jobs.push_back(job);
  }
  // A fixture setup that goes to several shards takes its own chain along to each.
  std::vector<Bundle> bundles;
  for (auto& [chain, bundle] : by_chain) {
    bundle.with_needs = bundle.jobs;
    for (std::size_t size = 0; size != bundle.with_needs.size();) {
      size = bundle.with_needs.size();
      bundle.with_needs = with_all_needed(graph, bundle.with_needs);
      for (const std::size_t job : Indexes(bundle.with_needs)) {
        for (const auto& name : graph.jobs[job].native.depends) {
          for (auto [other, end] = by_name.equal_range(name); other != end; ++other) {
            bundle.with_needs.push_back(other->second);
          }
        }
      }
      make_unique(bundle.with_needs);
    }
  }
  for (auto& entry : by_chain) {
    bundles.push_back(std::move(entry.second));
  }
  return bundles;
}

class Balancer {
 public:
  Balancer(const Graph& graph, std::size_t count, const Durations& durations) : bins_(count) {
    const Micros usual = usual_duration(durations);
    for (const Job& job : graph.jobs) {
      const auto known = durations.find(job.id);
      weights_.push_back(std::max(kMillisecond, known == durations.end() ? usual : known->second));
    }
  }

  Micros added_weight(const Bundle& bundle, const std::unordered_set<std::size_t>& present = {}) const {
    Micros weight = 0;
    for (const std::size_t job : bundle.with_needs) {
      weight += present.contains(job) ? 0 : weights_[job];
    }
    return weight;
  }

  // Into the shard that is lightest with it, unless some shard already needs all of it.
  void place(const Bundle& bundle) {
    const auto cost = [&](const Bin& bin) {
      const Micros added = added_weight(bundle, bin.jobs);
      return added == 0 ? 0 : bin.load + added;
    };
    Bin& best = *std::ranges::min_element(bins_, {}, cost);
    best.load += added_weight(bundle, best.jobs);
    best.jobs.insert(bundle.with_needs.begin(), bundle.with_needs.end());
  }

  std::vector<Indexes> shards() const {
    std::vector<Indexes> result;
    for (const Bin& bin : bins_) {
      make_unique(result.emplace_back(bin.jobs.begin(), bin.jobs.end()));
    }
    return result;
  }

 private:
  struct Bin {
    Micros load = 0;
    std::unordered_set<std::size_t> jobs;
  };
  std::vector<Bin> bins_;
  std::vector<Micros> weights_;
};

}  // namespace

Split split_into_shards(const Graph& graph, const Indexes& selected, std::size_t count,
                        const Durations& durations) {
  auto bundles = bundle_chains(graph, selected);
  Balancer balancer(graph, count, durations);
  for (Bundle& bundle : bundles) {
    bundle.weight = balancer.added_weight(bundle);
  }
  // A bundle outweighs all that it needs, so those come later and find themselves placed.
  std::ranges::sort(bundles, [](const Bundle& one, const Bundle& other) {
    return std::tie(other.weight, one.first_id) < std::tie(one.weight, other.first_id);
  });
  for (const Bundle& bundle : bundles) {
    balancer.place(bundle);
  }
  Split split{balancer.shards()};
  std::string listing;
  for (const Indexes& shard : split.shards) {
    Strings ids;
    for (const std::size_t job : shard) {
      ids.push_back(graph.jobs[job].id);
    }
    std::ranges::sort(ids);
    listing += join(ids, "\n") + "\n\n";
  }
  split.digest = digest_of(listing);
  return split;
}

}  // namespace interlock
