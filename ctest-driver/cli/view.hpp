#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb view_verb();

}  // namespace interlock
