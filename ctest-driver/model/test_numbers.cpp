#include "model/test_numbers.hpp"

namespace interlock {

std::string placeholder_pattern() {
  return "^" + std::string(kPlaceholderName) + "$";
}

// Without -R, CTest would not count what -E leaves out. The union with no numbers cancels any -I. The other
// filters have to go, since giving one again does not replace it.
Strings with_placeholder_filters(const CtestArguments& arguments) {
  return arguments.words_with({"-R", "^", "-E", placeholder_pattern(), "-U", "ON", "-I", "0,0,0,0"},
                              {"-L", "-LE", "--tests-from-file", "--exclude-from-file", "--rerun-failed"});
}

}  // namespace interlock
