#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb history_verb();

}  // namespace interlock
