#pragma once

#include "verbs/verb.hpp"

namespace interlock {

Verb merge_verb();

}  // namespace interlock
