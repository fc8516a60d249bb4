#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/file.hpp"

namespace interlock {

/// Keeps a test whose program is missing "Not Run", although its launcher exists. The test requires a sign,
/// a file that appears once the program has, since an earlier test may build it.
class MissingPrograms {
 public:
  MissingPrograms(fs::path parent, std::string configuration)
      : parent_(std::move(parent)), configuration_(std::move(configuration)) {}

  /// None if the program is there now.
  std::optional<std::string> sign_for(const std::string& program, const std::string& directory);

  /// Puts up the signs of the programs that have appeared.
  void look_again();

 private:
  using Key = std::pair<std::string, std::string>;

  fs::path parent_;
  std::string configuration_;
  std::optional<ScratchFolder> folder_;
  std::map<Key, fs::path> missing_;
  Key last_found_;
};

}  // namespace interlock
