#pragma once

#include "verbs/verb.hpp"

namespace interlock {

Verb catalog_verb();

}  // namespace interlock
