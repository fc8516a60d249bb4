#include "model/adoption.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "plan/cycles.hpp"
#include "plan/mistakes.hpp"
#include "process/expression.hpp"

namespace interlock {
namespace {

using Picks = std::function<bool(const RecordedTest&)>;

// The value is "<target>|<its file>". Discovery adds a placeholder test while the target is not built.
Picks runs_target(const std::string& value) {
  const auto bar = value.find('|');
  return [placeholder = value.substr(0, bar) + "_NOT_BUILT",
          file = value.substr(bar + 1)](const RecordedTest& test) {
    return test.name.starts_with(placeholder) ||
           std::ranges::any_of(test.command, [&](const std::string& word) {
             return word == file || word.ends_with("=" + file) || word == fs::path(file).filename() ||
                    (word.starts_with("./") && fs::path(test.folder) / word.substr(2) == file);
           });
  };
}

Picks has_label(const std::string& label) {
  return [label](const RecordedTest& test) {
    return std::ranges::count(test.all("LABELS"), label) + std::ranges::count(test.folder_labels, label) +
               std::ranges::count(test.all("INTERLOCK_LABELS"), label) >
           0;
  };
}

Picks selector(const std::string& keyword, const std::string& value) {
  if (keyword == "TESTS") {
    return [value](const RecordedTest& test) { return test.name == value; };
  }
  if (keyword == "MATCHING") {
    const Expression expression(value);
    if (!expression.valid()) {
      throw UsageError(fmt::format("MATCHING: '{}' is not a CMake regular expression", value));
    }
    return [expression](const RecordedTest& test) { return expression.found_in(test.name); };
  }
  return keyword == "LABELED" ? has_label(value) : runs_target(value);
}

void add_picked(Indexes& members, const std::string& keyword, const std::string& value,
                const std::vector<RecordedTest>& tests) {
  const auto picks = selector(keyword, value);
  const auto before = members.size();
  for (std::size_t at = 0; at < tests.size(); ++at) {
    if (picks(tests[at])) {
      members.push_back(at);
    }
  }
  if (members.size() == before && keyword == "TESTS") {
    Strings names;
    std::ranges::transform(tests, std::back_inserter(names), &RecordedTest::name);
    throw UsageError(fmt::format("TESTS: there is no test '{}'.{}", value, did_you_mean(value, names)));
  }
}

}  // namespace

AdoptingSuite adopt_tests(NamedDeclaration suite, const std::vector<RecordedTest>& tests) {
  AdoptingSuite adopting{std::move(suite)};
  const auto is_selector = [](const auto& entry) {
    return entry.first == "TESTS" || entry.first == "MATCHING" || entry.first == "LABELED" ||
           entry.first == "TARGETS";
  };
  for (const auto& entry : adopting.keywords.values) {
    for (const auto& value : is_selector(entry) ? entry.second : Strings()) {
      note_refusal(adopting.keywords.problems,
                   [&] { add_picked(adopting.members, entry.first, value, tests); });
    }
  }
  std::erase_if(adopting.keywords.values, is_selector);
  make_unique(adopting.members);
  return adopting;
}

}  // namespace interlock
