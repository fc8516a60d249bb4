#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "platform/call_watch.hpp"

namespace interlock {

/// Follows the links and dots in a watched process's paths as the kernel will, and remembers what it saw.
class PathResolver {
 public:
  /// The real path of the call's target, which need not exist. `on_link` is given each link on the way.
  std::string resolve(const Call& call, const std::function<void(const std::string&)>& on_link);

  /// What a real path was when it was last looked at. Only its being a link or a device is kept up to date.
  const PathFacts& facts_of(const std::string& real_path);

  /// The call has not been made yet, so from now on the path is looked at afresh each time.
  void expect_replacement(const std::string& real_path) { known_[real_path].is_volatile = true; }
  /// For a rename, which may bring any names along.
  void forget_all() { ++generation_; }

 private:
  struct Known {
    PathFacts facts;
    std::uint64_t generation = 0;
    bool is_volatile = false;
  };
  std::unordered_map<std::string, Known> known_;
  std::uint64_t generation_ = 1;
};

}  // namespace interlock
