#pragma once

#include <climits>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "model/recording.hpp"

/// The one place that knows how ctest's command line is spelt.
namespace interlock {

/// For a caller that does not know the version. Every version spells a preset as the newest does, and a
/// value that the newest takes for an option still keeps its place among the words.
constexpr CmakeVersion kNewestCmake{INT_MAX};

enum class OptionRole {
  Setting,  ///< A probe gets it, so that CTest can tell what it does
  Filter,   ///< A setting that selects tests
  Task,     ///< It makes ctest do, write or stop something, so a probe must not get it
  Unknown
};

/// An option with its value.
struct CtestArgument {
  std::string name;  ///< The same for each of its spellings: the short one, if it has one
  std::string value;
  OptionRole role = OptionRole::Unknown;
  Strings words;  ///< As it was typed
};

class CtestArguments {
 public:
  /// `words` lacks the program's name. Words that this version ignores are dropped.
  CtestArguments(const Strings& words, CmakeVersion version);

  const std::vector<CtestArgument>& all() const { return all_; }
  bool has(std::string_view name) const { return last(name).has_value(); }
  std::optional<std::string> last(std::string_view name) const;

  /// The words again. `more` goes after the options, and so overrides them, but before those for the tests.
  Strings words_with(const Strings& more, std::initializer_list<std::string_view> without = {}) const;

 private:
  std::vector<CtestArgument> all_;
};

}  // namespace interlock
