#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/file.hpp"

namespace interlock {

/// The folders that go by a symbol, so that what is learned in one checkout holds in any other.
struct Roots {
  /// Real paths with their symbols. Of those that hold a path, the first is the nearest.
  std::vector<std::pair<std::string, std::string>> folders;

  /// With this user's home and temp folders.
  static Roots of(const fs::path& checkout, const fs::path& build);

  std::string with_symbol(const std::string& real_path) const;
  /// Whether the folder is a root or lies above one.
  bool holds_root(const std::string& real_path) const;
};

}  // namespace interlock
