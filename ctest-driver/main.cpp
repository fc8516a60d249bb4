#include <fmt/core.h>

#include <exception>

#include "base/error.hpp"
#include "verbs/explain.hpp"
#include "verbs/export.hpp"
#include "verbs/merge.hpp"
#include "verbs/verb.hpp"
#include "verbs/view.hpp"

int main(int count, char** values) {
  using namespace interlock;
  try {
    return run_command_line({explain_verb(), view_verb(), export_verb(), merge_verb()},
                            Strings(values + 1, values + count));
  } catch (const std::exception& error) {
    fmt::print(stderr, "interlock: {}\n", printable(error.what(), true));
    return dynamic_cast<const UsageError*>(&error) != nullptr ? kExitUsage : kExitFailed;
  }
}
