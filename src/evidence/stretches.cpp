#include "evidence/stretches.hpp"

#include <algorithm>

namespace interlock {

Stretches::Stretches(std::vector<Stretch> stretches) {
  std::erase_if(stretches, [](const Stretch& stretch) { return stretch.to <= stretch.from; });
  std::ranges::sort(stretches, {}, &Stretch::from);
  for (const auto& stretch : stretches) {
    if (parts_.empty() || stretch.from > parts_.back().to) {
      parts_.push_back(stretch);
    }
    parts_.back().to = std::max(parts_.back().to, stretch.to);
  }
  for (const auto& part : parts_) {
    before_.push_back(before_.back() + part.to - part.from);
  }
}

Stretches Stretches::covered(const std::vector<Stretch>& stretches, int depth) {
  std::vector<std::pair<Micros, int>> changes;
  for (const auto& stretch : stretches) {
    changes.emplace_back(stretch.from, 1);
    changes.emplace_back(stretch.to, -1);
  }
  std::ranges::sort(changes);
  std::vector<Stretch> deep;
  int level = 0;
  for (std::size_t at = 0; at + 1 < changes.size(); ++at) {
    level += changes[at].second;
    if (level >= depth) {
      deep.push_back({changes[at].first, changes[at + 1].first});
    }
  }
  return Stretches(std::move(deep));
}

// Both of these cost by the size of this set and of the result, so a small set may meet a large one often.
Stretches Stretches::common(const Stretches& other) const {
  std::vector<Stretch> shared;
  for (const auto& part : parts_) {
    for (auto next = std::ranges::upper_bound(other.parts_, part.from, {}, &Stretch::to);
         next != other.parts_.end() && next->from < part.to; ++next) {
      shared.push_back({std::max(part.from, next->from), std::min(part.to, next->to)});
    }
  }
  return Stretches(std::move(shared));
}

Stretches Stretches::without(const Stretches& other) const {
  std::vector<Stretch> left;
  for (auto part : parts_) {
    for (auto next = std::ranges::upper_bound(other.parts_, part.from, {}, &Stretch::to);
         next != other.parts_.end() && next->from < part.to; ++next) {
      left.push_back({part.from, next->from});
      part.from = next->to;
    }
    left.push_back(part);
  }
  return Stretches(std::move(left));
}

Micros Stretches::length_before(Micros instant) const {
  const auto next = std::ranges::upper_bound(parts_, instant, {}, &Stretch::to);
  const Micros partly = next == parts_.end() ? 0 : std::max<Micros>(0, instant - next->from);
  return before_[static_cast<std::size_t>(next - parts_.begin())] + partly;
}

Micros Stretches::overlap(Stretch stretch) const {
  return std::max<Micros>(0, length_before(stretch.to) - length_before(stretch.from));
}

Stretch Stretches::trimmed(Stretch stretch) const {
  const auto first = std::ranges::upper_bound(parts_, stretch.from, {}, &Stretch::to);
  const auto last = std::prev(std::ranges::lower_bound(parts_, stretch.to, {}, &Stretch::from));
  return {std::max(stretch.from, first->from), std::min(stretch.to, last->to)};
}

}  // namespace interlock
