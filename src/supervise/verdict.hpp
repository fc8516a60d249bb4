#pragma once

#include <string>
#include <string_view>

#include "evidence/event.hpp"
#include "platform/process.hpp"
#include "process/transcript.hpp"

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

/// Applies CTest's rules to one attempt.
class Judge {
 public:
  Judge(const VerdictRules& rules, int most_groups) : rules_(rules), most_groups_(most_groups) {}

  /// Takes the next piece of the program's output.
  void read(std::string_view output);

  /// The verdict on a program that ended by itself.
  Verdict verdict(const ExitStatus& status);

 private:
  const VerdictRules& rules_;
  int most_groups_;
  Transcript transcript_;
};

}  // namespace interlock
