#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb learn_verb();

}  // namespace interlock
