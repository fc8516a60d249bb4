#pragma once

#include <vector>

#include "base/clock.hpp"

namespace interlock {

struct Stretch {
  Micros from = 0;
  Micros to = 0;
};

/// A set of instants, so that time which several stretches cover counts once.
class Stretches {
 public:
  Stretches() = default;
  explicit Stretches(std::vector<Stretch> stretches);

  /// The instants that at least `depth` of the stretches cover.
  static Stretches covered(const std::vector<Stretch>& stretches, int depth);

  Stretches common(const Stretches& other) const;
  Stretches without(const Stretches& other) const;
  Micros length() const { return before_.back(); }
  /// How much of the stretch lies in the set, in logarithmic time.
  Micros overlap(Stretch stretch) const;
  /// From the first to the last of the stretch's instants that lie in the set. There must be one.
  Stretch trimmed(Stretch stretch) const;
  const std::vector<Stretch>& parts() const { return parts_; }

 private:
  Micros length_before(Micros instant) const;

  std::vector<Stretch> parts_;     ///< Sorted and disjoint
  std::vector<Micros> before_{0};  ///< The length of the first n parts
};

}  // namespace interlock
