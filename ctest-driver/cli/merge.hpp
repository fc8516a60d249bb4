#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb merge_verb();

}  // namespace interlock
