#include "model/test_numbers.hpp"

#include <algorithm>
#include <set>

namespace interlock {
namespace {

std::string placeholder_pattern() {
  return "^" + std::string(kPlaceholderName) + "$";
}

}  // namespace

Strings with_placeholder_filters(const Strings& arguments) {
  // Giving one of these again does not replace it.
  static const std::set<std::string> kLasting{
      "-L", "--label-regex", "-LE", "--label-exclude", "--tests-from-file", "--exclude-from-file"};
  const auto end = std::ranges::find(arguments, "--");
  Strings replaced;
  for (auto word = arguments.begin(); word < end; ++word) {
    if (kLasting.contains(*word) && word + 1 < end) {
      ++word;
    } else if (*word != "--rerun-failed" && !kLasting.contains(word->substr(0, word->find('=')))) {
      replaced.push_back(*word);
    }
  }
  // Without -R, CTest would not count what -E leaves out. The union with no numbers cancels any -I.
  replaced.insert(replaced.end(), {"-R", "^", "-E", placeholder_pattern(), "-U", "ON", "-I", "0,0,0,0"});
  replaced.insert(replaced.end(), end, arguments.end());
  return replaced;
}

bool has_placeholder_filters(const CtestOptions& options) {
  return std::ranges::count(options.filters, placeholder_pattern()) > 0;
}

}  // namespace interlock
