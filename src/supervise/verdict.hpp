#pragma once

#include <string>
#include <string_view>

#include "evidence/event.hpp"
#include "platform/process.hpp"
#include "process/output_search.hpp"

namespace interlock {

struct VerdictRules {
  bool will_fail = false;
  Strings pass;
  Strings fail;
  Strings skip;
  int skip_code = -1;
  Strings outputs;
};

constexpr std::string_view kSkippedByExpression = "its output matched SKIP_REGULAR_EXPRESSION";

struct Verdict {
  JobState state = JobState::Passed;
  std::string reason;  ///< For the evidence, so without content
  std::string detail;  ///< For the console and the log; it may quote an expression or a path
};

/// Applies CTest's rules to one attempt. It matches the output as that arrives, since CTest's timer runs
/// until the verdict is known.
class Judge {
 public:
  Judge(const VerdictRules& rules, int most_groups);

  /// Takes the next piece of the program's output.
  void read(std::string_view output);

  /// The verdict on a program that ended by itself.
  Verdict verdict(const ExitStatus& status);

 private:
  const VerdictRules& rules_;
  OutputSearch search_;  ///< For the skip expressions, then the fail expressions, then the pass expressions
};

}  // namespace interlock
