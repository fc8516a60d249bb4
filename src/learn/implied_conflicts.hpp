#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "plan/sharing.hpp"

namespace interlock {

/// Finds the resources whose users the folders above already keep apart. Leaving those out keeps the file
/// short, and keeps out of it the names that a test found by listing, which may be random.
class ImpliedConflicts {
 public:
  using Users = std::vector<ResourceUser>;

  /// `users_of` gives a resource's users in serial order, or null. They must not change or move.
  explicit ImpliedConflicts(std::function<const Users*(const std::string&)> users_of)
      : users_of_(std::move(users_of)) {}

  bool contains(SharedResource resource);

 private:
  /// Null unless what they get lasts as long as a resource first changed by `held_from` needs it to.
  const Users* users_if_lasting(const std::string& resource, std::optional<std::size_t> held_from);

  std::function<const Users*(const std::string&)> users_of_;
  std::unordered_map<const Users*, std::size_t> first_changers_;
};

}  // namespace interlock
