#pragma once

#include "base/text.hpp"
#include "learn/footprint.hpp"

namespace interlock {

/// What one run of `interlock learn` found.
struct Lesson {
  /// From find_conflicts(), over every test of which anything is known, whether or not it ran this time.
  ClaimsFile conflicts;
  std::set<std::string> passed;
  /// Those of them that left no process, and called only ports and abstract sockets that they bound.
  std::set<std::string> self_contained;
  std::set<std::string> kept;  ///< Those that did not run, and whose footprints the tree has kept
  /// With the reasons: those that ran and did not pass, and those that passed partly unseen.
  std::map<std::string, std::string> failed;
  std::map<std::string, std::string> hidden;
  Strings unstarted;  ///< Those that the file has learned, and that were selected but never started
  /// The tests of the tree that the file has learned, and that have no footprint here.
  Strings missing;
  Strings absent;  ///< Those that the file has learned, and the tree lacks
};

/// A test that finds its output there already may not write it again, so what it did before still counts: all
/// that the file says, and its earlier changes to what it still touches.
void add_what_was_known(Footprint& footprint, const Accesses& known);
void add_earlier_changes(Footprint& footprint, const Footprint& earlier);

/// The file with the lesson added. No access is taken out, unless it is now ignored. A test that ran keeps
/// its private network only if it is still a candidate for one.
ClaimsFile with_lesson(ClaimsFile file, const Lesson& lesson);

bool is_self_contained(const Footprint& footprint);

/// The self-contained tests that would stop waiting for a port if each had a private network.
std::set<std::string> network_candidates(const ClaimsFile& file, const Lesson& lesson);

struct Gap {
  std::string test;
  std::string resource;  ///< Empty if the test itself is not covered
  std::string problem;
};

/// What was seen, and would not be safe in a parallel run with this file.
std::vector<Gap> gaps_in(const ClaimsFile& file, const Lesson& lesson);

}  // namespace interlock
