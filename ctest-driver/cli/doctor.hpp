#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb doctor_verb();

}  // namespace interlock
