#pragma once

#include <map>
#include <string>
#include <tuple>

#include "plan/declarations.hpp"

namespace interlock {

/// Collects what is wrong with a project's declarations, so that one attempt shows all of it.
class Mistakes {
 public:
  static constexpr std::size_t kMostShown = 100;

  /// `subject` is such as "suite 'api'". One problem at one place counts once, however many jobs have it.
  void add(const Place& place, const std::string& subject, const std::string& problem);
  void add_each(const Place& place, const std::string& subject, const Strings& problems);

  /// Throws UsageError with a line "<place>: <subject>: <problem>" for each, in the order of their places.
  void refuse_if_any() const;

 private:
  std::map<std::tuple<std::string, int, std::string>, Strings> subjects_;  ///< By file, line and problem
};

/// Calls `read`, and adds the message of its UsageError, if any, to `problems`.
template <class Read>
void note_refusal(Strings& problems, const Read& read, const std::string& prefix = {}) {
  try {
    read();
  } catch (const UsageError& error) {
    problems.push_back(prefix + error.what());
  }
}

}  // namespace interlock
