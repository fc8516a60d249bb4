#include "plan/sharing.hpp"

#include <algorithm>

#include "plan/learned_names.hpp"

namespace interlock {
namespace {

bool changes_something(const ResourceUser& user) {
  return user.access != Access::Reads;
}

}  // namespace

bool SharedResource::is_listing() const {
  return name.starts_with(learned::kListing);
}

SharedResource::Rule SharedResource::rule() const {
  const auto any = [&](Access access) {
    return std::ranges::count(users, access, &ResourceUser::access) > 0;
  };
  if (any(Access::Changes) || (any(Access::Makes) && (any(Access::Borrows) || is_listing()))) {
    return Rule::KeepOrder;
  }
  return any(Access::Makes) ? Rule::MakeFirst : Rule::TakeTurns;
}

bool SharedResource::conflict(const ResourceUser& one, const ResourceUser& other) const {
  if (is_listing()) {
    return (one.lists && changes_something(other)) || (other.lists && changes_something(one));
  }
  return one.access != other.access || one.access >= Access::Borrows;
}

// If any two conflict, one of them can be the first user.
bool SharedResource::has_conflict() const {
  return users.size() > 1 && std::any_of(users.begin() + 1, users.end(),
                                         [&](const ResourceUser& user) { return conflict(users[0], user); });
}

std::vector<bool> SharedResource::exclusive_users() const {
  const bool by_listers = is_listing() && std::ranges::count_if(users, &ResourceUser::lists) <
                                              std::ranges::count_if(users, changes_something);
  std::vector<bool> exclusive;
  for (const ResourceUser& user : users) {
    exclusive.push_back(by_listers ? user.lists : changes_something(user));
  }
  return exclusive;
}

std::vector<SharedResource> resources_in(const ClaimsFile& file) {
  std::map<std::string, std::vector<ResourceUser>> users_of;
  std::size_t test = 0;
  for (const auto& [id, accesses] : file.tests) {
    for (const auto& [resource, access] : accesses) {
      if (learned::is_ignored(resource, file.ignore)) {
        continue;
      }
      auto& users = users_of[resource.starts_with(learned::kEntries)
                                 ? learned::name(learned::kListing, learned::subject_of(resource))
                                 : resource];
      ResourceUser& user =
          users.empty() || users.back().test != test ? users.emplace_back(ResourceUser{test}) : users.back();
      user.access = std::max(user.access, access);
      user.lists = user.lists || resource.starts_with(learned::kListing);
    }
    ++test;
  }
  std::vector<SharedResource> resources;
  resources.reserve(users_of.size());
  for (auto& [name, users] : users_of) {
    resources.push_back({name, std::move(users)});
  }
  return resources;
}

void add_accesses(const SharedResource& resource, const std::vector<Accesses*>& by_test) {
  const bool lasts = resource.rule() == SharedResource::Rule::KeepOrder;
  const std::string changed = resource.is_listing()
                                  ? learned::name(learned::kEntries, learned::subject_of(resource.name))
                                  : resource.name;
  for (const ResourceUser& user : resource.users) {
    if (changes_something(user)) {
      add_access(*by_test[user.test], changed, lasts ? Access::Changes : user.access);
    }
    if (user.lists || !changes_something(user)) {
      add_access(*by_test[user.test], resource.name, Access::Reads);
    }
  }
}

}  // namespace interlock
