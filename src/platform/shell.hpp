#pragma once

#include <string>
#include <vector>

/// Commands for a Spawn. Each looks for its program in the PATH and folder that it is started with.
namespace interlock {

std::vector<std::string> interactive_shell();

std::vector<std::string> looked_up(const std::vector<std::string>& command);

/// `command` as the last arguments of `wrapper`, which the system's shell splits and expands.
std::vector<std::string> wrapped(const std::string& wrapper, const std::vector<std::string>& command);

}  // namespace interlock
