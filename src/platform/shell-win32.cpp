#include <cstdlib>
#include <iomanip>
#include <sstream>

#include "platform/shell.hpp"

namespace interlock {

std::vector<std::string> interactive_shell() {
  const char* chosen = std::getenv("COMSPEC");
  return {chosen != nullptr ? chosen : R"(C:\Windows\System32\cmd.exe)"};
}

std::vector<std::string> looked_up(const std::vector<std::string>& command) {
  auto whole = interactive_shell();
  whole.insert(whole.end(), {"/c", "call"});
  whole.insert(whole.end(), command.begin(), command.end());
  return whole;
}

std::vector<std::string> wrapped(const std::string& wrapper, const std::vector<std::string>& command) {
  std::vector<std::string> words;
  std::istringstream text(wrapper);
  for (std::string word; text >> std::quoted(word, '"', '^');) {
    words.push_back(word);
  }
  words.insert(words.end(), command.begin(), command.end());
  return looked_up(words);
}

}  // namespace interlock
