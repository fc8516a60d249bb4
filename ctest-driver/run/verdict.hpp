#pragma once

#include <string>
#include <string_view>

#include "evidence/event.hpp"
#include "platform/process.hpp"

namespace interlock {

struct VerdictRules {
  bool will_fail = false;
  Strings pass;
  Strings fail;
  Strings skip;
  int skip_code = -1;
  Strings outputs;
};

struct Verdict {
  JobState state = JobState::Passed;
  std::string reason;  ///< For the evidence, so without content
  std::string detail;  ///< For the console; it may quote an expression or a path
};

/// CTest's verdict on a program that ended by itself.
Verdict judge(const VerdictRules& rules, const ExitStatus& status, std::string_view transcript,
              int most_groups);

}  // namespace interlock
