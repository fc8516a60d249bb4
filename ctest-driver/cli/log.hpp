#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb log_verb();

}  // namespace interlock
