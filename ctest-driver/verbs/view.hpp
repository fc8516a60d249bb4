#pragma once

#include "verbs/verb.hpp"

namespace interlock {

Verb view_verb();

}  // namespace interlock
