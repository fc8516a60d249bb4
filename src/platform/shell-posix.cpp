#include <cstdlib>

#include "platform/shell.hpp"

namespace interlock {

std::vector<std::string> interactive_shell() {
  const char* chosen = std::getenv("SHELL");
  return looked_up({chosen != nullptr && *chosen != '\0' ? chosen : "/bin/sh"});
}

std::vector<std::string> looked_up(const std::vector<std::string>& command) {
  std::vector<std::string> whole{"/usr/bin/env", "--"};
  whole.insert(whole.end(), command.begin(), command.end());
  return whole;
}

// A shell that stayed would die of a Ctrl-C that is meant for a debugger.
std::vector<std::string> wrapped(const std::string& wrapper, const std::vector<std::string>& command) {
  std::vector<std::string> whole{"/bin/sh", "-c", "exec /usr/bin/env -- " + wrapper + " \"$@\"", "--wrap"};
  whole.insert(whole.end(), command.begin(), command.end());
  return whole;
}

}  // namespace interlock
