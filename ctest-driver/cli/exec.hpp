#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb exec_verb();

}  // namespace interlock
