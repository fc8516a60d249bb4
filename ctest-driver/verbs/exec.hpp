#pragma once

#include "verbs/verb.hpp"

namespace interlock {

Verb exec_verb();

}  // namespace interlock
