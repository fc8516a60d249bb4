#pragma once

#include "cli/verb.hpp"

namespace interlock {

Verb export_verb();

}  // namespace interlock
