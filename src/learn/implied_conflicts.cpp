#include "learn/implied_conflicts.hpp"

#include <algorithm>

#include "plan/learned_names.hpp"

namespace interlock {
namespace {

// Beyond this, a resource stays in the file rather than have each pair of its users compared.
constexpr std::size_t kMostUsersCompared = 32;

const ResourceUser* find_user(const ImpliedConflicts::Users& users, std::size_t test) {
  const auto user = std::ranges::lower_bound(users, test, {}, &ResourceUser::test);
  return user != users.end() && user->test == test ? &*user : nullptr;
}

std::size_t first_to_change(const ImpliedConflicts::Users& users) {
  const auto user = std::ranges::find(users, Access::Changes, &ResourceUser::access);
  return user == users.end() ? SIZE_MAX : user->test;
}

bool all_conflict_in(const std::vector<const ImpliedConflicts::Users*>& listings,
                     const SharedResource& resource) {
  const SharedResource any_listing{std::string(learned::kListing)};
  for (const ResourceUser& one : resource.users) {
    for (const ResourceUser& other : resource.users) {
      const auto covers = [&](const auto* users) {
        const ResourceUser* first = find_user(*users, one.test);
        const ResourceUser* second = find_user(*users, other.test);
        return first != nullptr && second != nullptr && any_listing.conflict(*first, *second);
      };
      if (one.test < other.test && resource.conflict(one, other) && std::ranges::none_of(listings, covers)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

const ImpliedConflicts::Users* ImpliedConflicts::users_if_lasting(const std::string& resource,
                                                                  std::optional<std::size_t> held_from) {
  const Users* users = users_of_(resource);
  if (users == nullptr || !held_from) {
    return users;
  }
  const auto [first, is_new] = first_changers_.try_emplace(users);
  if (is_new) {
    first->second = first_to_change(*users);
  }
  return first->second != SIZE_MAX && first->second <= *held_from ? users : nullptr;
}

bool ImpliedConflicts::contains(SharedResource resource) {
  std::optional<std::size_t> held_from;
  if (resource.rule() != SharedResource::Rule::TakeTurns) {
    held_from = first_to_change(resource.users);
  }
  std::vector<const Users*> listings;
  for (const std::string& folder : learned::folders_above(resource.name)) {
    // Whoever has the folder to itself is kept from all the others already.
    if (const Users* users = users_if_lasting(learned::name(learned::kPath, folder), held_from)) {
      std::erase_if(resource.users, [&](const ResourceUser& user) {
        const ResourceUser* above = find_user(*users, user.test);
        return above != nullptr && above->access >= Access::Borrows;
      });
    }
    const std::string listing = learned::name(learned::kListing, folder);
    if (const Users* users = listing == resource.name ? nullptr : users_if_lasting(listing, held_from)) {
      listings.push_back(users);
    }
  }
  return !resource.has_conflict() ||
         (resource.users.size() <= kMostUsersCompared && all_conflict_in(listings, resource));
}

}  // namespace interlock
