#include "supervise/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "platform/signals.hpp"
#include "process/expression.hpp"

namespace interlock {
namespace {

Verdict judge_outputs(const Strings& outputs) {
  for (const auto& output : outputs) {
    if (std::error_code absent; !std::filesystem::exists(output, absent)) {
      return {JobState::Failed, "one of its OUTPUTS is missing", "the declared output is missing: " + output};
    }
  }
  return {};
}

}  // namespace

void Judge::read(std::string_view output) {
  if (!(rules_.pass.empty() && rules_.fail.empty() && rules_.skip.empty())) {
    transcript_.append(output);
  }
}

Verdict Judge::verdict(const ExitStatus& status) {
  const std::string transcript = transcript_.finish();
  if (status.signal != 0) {
    return {JobState::Failed, "it died of " + signal_name(status.signal)};
  }
  const auto first_found = [&](const Strings& patterns) {
    const auto found = std::ranges::find_if(patterns, [&](const std::string& pattern) {
      return Expression(pattern, most_groups_).found_in(transcript);
    });
    return found == patterns.end() ? nullptr : &*found;
  };
  if (first_found(rules_.skip) != nullptr) {
    return {JobState::Skipped, "its output matched SKIP_REGULAR_EXPRESSION"};
  }
  if (rules_.skip_code >= 0 && status.code == rules_.skip_code) {
    return {JobState::Skipped, fmt::format("it exited with its SKIP_RETURN_CODE, {}", status.code)};
  }
  Verdict failure{JobState::Failed};
  if (const auto* error = first_found(rules_.fail)) {
    failure.reason = "its output matched FAIL_REGULAR_EXPRESSION";
    failure.detail = fmt::format("Error regular expression found in output. Regex=[{}]", *error);
  } else if (!rules_.pass.empty() && first_found(rules_.pass) == nullptr) {
    failure.reason = "its output did not match PASS_REGULAR_EXPRESSION";
    failure.detail = fmt::format("Required regular expression not found. Regex=[{}]", join(rules_.pass, ";"));
  } else if (rules_.pass.empty() && status.code != 0) {
    failure.reason = fmt::format("it exited with code {}", status.code);
  }
  if (failure.reason.empty() != rules_.will_fail) {
    return judge_outputs(rules_.outputs);
  }
  const char* unexpected = "it succeeded, but WILL_FAIL is set";
  return rules_.will_fail ? Verdict{JobState::Failed, unexpected, unexpected} : failure;
}

}  // namespace interlock
