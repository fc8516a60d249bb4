#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb debug_verb();

}  // namespace interlock
