#pragma once

#include "verbs/verb.hpp"

namespace interlock {

Verb run_verb();

}  // namespace interlock
