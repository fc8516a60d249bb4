#pragma once

#include <string>

namespace interlock {

/// The word as a POSIX shell needs it: in quotes, unless it is plain.
std::string shell_word(const std::string& word);

}  // namespace interlock
