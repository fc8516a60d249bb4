#pragma once

#include "verbs/verb.hpp"

namespace interlock {

Verb export_verb();

}  // namespace interlock
