#pragma once

#include "cli/verb.hpp"

namespace interlock {

/// It reads `verbs` when it runs, so it may itself be added to them.
Verb completion_verb(const std::vector<Verb>& verbs);

}  // namespace interlock
