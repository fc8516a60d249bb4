// interlock-test-console none|hidden <command>...
// Runs the command with this program's standard streams, and with no console or a new one. Ends as it does.

#include <windows.h>

#include <string>

int main(int /*count*/, char** values) {
  const std::string kind = values[1];
  std::string line = ::GetCommandLineA();
  line.erase(0, line.find(" " + kind + " ") + kind.size() + 2);
  STARTUPINFOA startup{.cb = sizeof startup,
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdInput = ::GetStdHandle(STD_INPUT_HANDLE),
                       .hStdOutput = ::GetStdHandle(STD_OUTPUT_HANDLE),
                       .hStdError = ::GetStdHandle(STD_ERROR_HANDLE)};
  PROCESS_INFORMATION started{};
  DWORD code = 99;
  if (::CreateProcessA(nullptr, line.data(), nullptr, nullptr, TRUE,
                       kind == "none" ? DETACHED_PROCESS : CREATE_NO_WINDOW, nullptr, nullptr, &startup,
                       &started)) {
    ::WaitForSingleObject(started.hProcess, INFINITE);
    ::GetExitCodeProcess(started.hProcess, &code);
  }
  return static_cast<int>(code);
}
