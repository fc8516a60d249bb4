#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb catalog_verb();

}  // namespace interlock
