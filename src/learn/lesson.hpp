#pragma once

#include "base/text.hpp"
#include "plan/claims_file.hpp"

namespace interlock {

/// What one run of `interlock learn` found.
struct Lesson {
  /// From find_conflicts(), over every test that has a footprint, whether or not it ran this time.
  ClaimsFile conflicts;
  std::set<std::string> passed;
  /// With the reasons: those that ran and did not pass, and those that passed partly unseen.
  std::map<std::string, std::string> failed;
  std::map<std::string, std::string> hidden;
  /// The tests of the tree that the file has learned, and that have no footprint here.
  Strings missing;
};

/// The file with the lesson added. No access is taken out, unless it is now ignored.
ClaimsFile with_lesson(ClaimsFile file, const Lesson& lesson);

struct Gap {
  std::string test;
  std::string resource;  ///< Empty if the test itself is not covered
  std::string problem;
};

/// What was seen, and would not be safe in a parallel run with this file.
std::vector<Gap> gaps_in(const ClaimsFile& file, const Lesson& lesson);

}  // namespace interlock
