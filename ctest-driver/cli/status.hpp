#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb status_verb();

}  // namespace interlock
