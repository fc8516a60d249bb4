#pragma once

#include <string>
#include <vector>

#include "plan/sharing.hpp"

namespace interlock {

struct Job;

struct LearnedUser {
  std::size_t job = 0;
  bool exclusive = false;
  bool leaves_state = false;
};

struct LearnedResource {
  std::string name;     ///< As in the file
  std::string claimed;  ///< As on the board
  SharedResource::Rule rule = SharedResource::Rule::TakeTurns;
  std::vector<LearnedUser> users;
};

/// A claims file, applied to one tree's jobs.
struct LearnedClaims {
  /// Equal for files that say the same. Empty in a run that is learning, in which no test counts as learned
  /// or as unlearned.
  std::string digest;
  std::vector<bool> is_learned;   ///< By job
  std::vector<bool> has_network;  ///< By job: it is to get a private one
  std::vector<LearnedResource> resources;
};

/// Texts that are the same for every run in one checkout, and in one build tree.
struct LearnedScopes {
  std::string checkout;
  std::string build;
};

/// Entries for jobs that the tree lacks are ignored.
LearnedClaims apply_claims_file(const ClaimsFile& file, const std::vector<Job>& jobs,
                                const LearnedScopes& scopes);

}  // namespace interlock
