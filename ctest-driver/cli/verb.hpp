#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace interlock {

/// One option or positional argument. Verbs describe theirs as data, which feeds both the parser and
/// shell completion, and keeps CLI11 in one translation unit.
struct Option {
  /// Such as "-j,--jobs", or a bare word for a positional argument. As in ctest, the first may have one dash
  /// and several letters.
  std::string names;
  /// Where the value goes; it must live as long as the verb. A bool is a flag. Strings is a repeatable
  /// option, or all remaining positional arguments.
  std::variant<bool*, std::string*, Strings*, std::optional<int>*, std::optional<double>*> value;
  std::string value_name;  ///< Such as "DIR"
  std::string help;
  Strings choices;
  bool required = false;
};

struct Verb {
  std::string name;
  std::string summary;
  std::string details;  ///< Closes --help: examples and exit status
  std::vector<Option> options;
  /// Returns the exit status. UsageError becomes status 2, any other exception 1.
  std::function<int()> run;
};

/// Parses the command line and runs the verb that it names.
int run_command_line(const std::vector<Verb>& verbs, const Strings& arguments);

}  // namespace interlock
