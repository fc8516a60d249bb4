#pragma once

#include "verbs/verb.hpp"

namespace interlock {

Verb explain_verb();

}  // namespace interlock
