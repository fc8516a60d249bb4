#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb explain_verb();

}  // namespace interlock
