#include "model/flattened_lists.hpp"

#include <algorithm>
#include <set>

#include "model/keywords.hpp"

namespace interlock {
namespace {

using Words = std::span<const std::string_view>;

bool looks_like_key(std::string_view word) {
  return word.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == 0 &&
         word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
}

bool looks_like_our_key(std::string_view word) {
  return word.starts_with("INTERLOCK_") && looks_like_key(word);
}

bool is_known_key(std::string_view word) {
  static const std::set<std::string_view> kCtestKeys{"ATTACHED_FILES",
                                                     "ATTACHED_FILES_ON_FAIL",
                                                     "COST",
                                                     "DEF_SOURCE_LINE",
                                                     "DEPENDS",
                                                     "DISABLED",
                                                     "ENVIRONMENT",
                                                     "ENVIRONMENT_MODIFICATION",
                                                     "FAIL_REGULAR_EXPRESSION",
                                                     "FIXTURES_CLEANUP",
                                                     "FIXTURES_REQUIRED",
                                                     "FIXTURES_SETUP",
                                                     "GENERATED_RESOURCE_SPEC_FILE",
                                                     "LABELS",
                                                     "MEASUREMENT",
                                                     "PASS_REGULAR_EXPRESSION",
                                                     "PROCESSORS",
                                                     "PROCESSOR_AFFINITY",
                                                     "REQUIRED_FILES",
                                                     "RESOURCE_GROUPS",
                                                     "RESOURCE_LOCK",
                                                     "RUN_SERIAL",
                                                     "SKIP_REGULAR_EXPRESSION",
                                                     "SKIP_RETURN_CODE",
                                                     "TIMEOUT",
                                                     "TIMEOUT_AFTER_MATCH",
                                                     "TIMEOUT_SIGNAL_GRACE_PERIOD",
                                                     "TIMEOUT_SIGNAL_NAME",
                                                     "WILL_FAIL",
                                                     "WORKING_DIRECTORY"};
  return kCtestKeys.contains(word) || looks_like_our_key(word);
}

// CMake quotes every value of the calls that it generates itself, and ends each with a backtrace.
bool may_be_flattened(Words words) {
  return std::ranges::count(words, "_BACKTRACE_TRIPLES") == 0;
}

// In a value's place, the name of one of our properties is only a key if a value follows it.
bool is_our_key_at(Words words, std::size_t at) {
  if (at % 2 == 0 && !looks_like_key(words[at])) {
    return words[at].starts_with("INTERLOCK_") && words[at].find('=') == std::string_view::npos;
  }
  return looks_like_our_key(words[at]) &&
         (at % 2 == 0 || (at + 1 < words.size() && !is_known_key(words[at + 1])));
}

// Where the values of our key end. A project's own key cannot be told from a test's name or a label, and is
// taken for one; but it is no claim and no NAME=value.
std::size_t end_of_values(Words words, std::size_t key_at) {
  const std::string_view key = words[key_at];
  const bool values_differ_from_keys = key.ends_with("_RESOURCES") || key == "INTERLOCK_ENVIRONMENT";
  std::size_t end = key_at + 1;
  if (end < words.size() && !is_our_key_at(words, end)) {
    ++end;
  }
  while (property_takes_list(key) && end < words.size() && !is_known_key(words[end]) &&
         !(values_differ_from_keys && looks_like_key(words[end]))) {
    ++end;
  }
  return end;
}

}  // namespace

std::vector<Property> read_test_properties(Words words) {
  const bool flattened = may_be_flattened(words);
  std::vector<Property> properties;
  const auto add = [&](std::size_t key, std::size_t value) {
    properties.push_back({std::string(words[key]), std::string(words[value])});
  };
  std::size_t ours_until = 0;
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    if (flattened && at >= ours_until && is_our_key_at(words, at)) {
      ours_until = end_of_values(words, at);
      for (std::size_t value = at + 1; value < ours_until; ++value) {
        add(at, value);
      }
    } else if (at % 2 == 0 && (at >= ours_until || is_known_key(words[at]))) {
      add(at, at + 1);
    }
  }
  return properties;
}

}  // namespace interlock
