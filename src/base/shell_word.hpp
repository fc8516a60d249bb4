#pragma once

#include <string>
#include <vector>

namespace interlock {

/// The word as a POSIX shell needs it: in quotes, unless it is plain.
std::string shell_word(const std::string& word);

/// The words as one line for such a shell.
std::string shell_command(const std::vector<std::string>& words);

}  // namespace interlock
