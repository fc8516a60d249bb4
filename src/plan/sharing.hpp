#pragma once

#include <string>
#include <vector>

#include "plan/claims_file.hpp"

namespace interlock {

struct ResourceUser {
  std::size_t test = 0;
  Access access = Access::Reads;  ///< Of a listing, its access to the folder's entries
  bool lists = false;
};

/// A learned resource, and what its users need.
struct SharedResource {
  enum class Rule {
    TakeTurns,  ///< Each leaves it as it found it
    KeepOrder,  ///< Its state outlives a test
    MakeFirst   ///< A folder that nobody removes, and that some use without making it
  };

  /// A folder's entries go under the name of its listing.
  std::string name;
  std::vector<ResourceUser> users;

  bool is_listing() const;
  Rule rule() const;
  bool conflict(const ResourceUser& one, const ResourceUser& other) const;
  bool has_conflict() const;
  /// For each user, whether it must keep all others off. Of a listing's two sides that is the smaller.
  std::vector<bool> exclusive_users() const;
};

/// What the file says of each resource that it does not ignore, by name. A user's `test` is its place in
/// `file.tests`.
std::vector<SharedResource> resources_in(const ClaimsFile& file);

/// The other way round. If one user leaves the resource changed, all who borrow or make it are said to.
void add_accesses(const SharedResource& resource, const std::vector<Accesses*>& by_test);

}  // namespace interlock
