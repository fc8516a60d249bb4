#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace re2 {
class RE2;
}

namespace interlock {

/// A regular expression in CMake's dialect, matched over bytes in linear time. As in CTest, one that does
/// not compile matches nothing.
class Expression {
 public:
  static constexpr int kMostGroups = 31;

  explicit Expression(std::string_view pattern, int most_groups = kMostGroups);

  bool valid() const { return compiled_ != nullptr; }
  bool found_in(std::string_view text) const;
  /// The whole match and then each group.
  std::optional<Strings> groups_in(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace interlock
