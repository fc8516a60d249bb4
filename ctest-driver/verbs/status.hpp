#pragma once

#include "verbs/verb.hpp"

namespace interlock {

Verb status_verb();

}  // namespace interlock
