#pragma once

#include "verbs/verb.hpp"

namespace interlock {

Verb doctor_verb();

}  // namespace interlock
