#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "model/ctest_options.hpp"
#include "model/test_tree.hpp"

namespace interlock {

struct JobSelection {
  Indexes offered;   ///< The jobs that CTest is given, in order
  Indexes selected;  ///< Those of them that its options pick
  Indexes left_out;  ///< The others of a whole run, if CTest must be given placeholders for them

  /// Those offered and those left out, in the order of their numbers.
  Indexes numbered() const;
  bool leaves_out(std::size_t job) const { return std::ranges::binary_search(left_out, job); }
};

/// Works out what ctest will run, asking it if there are filters. `wanted` narrows
/// the tree to those jobs, which must include all that they need. With --rerun-failed and the whole tree, it
/// also brings the numbers in CTest's log of failures up to date.
JobSelection select_jobs(const TestTree& tree, const CtestOptions& options,
                         const std::optional<Indexes>& wanted);

}  // namespace interlock
