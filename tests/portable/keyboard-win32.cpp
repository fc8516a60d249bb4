// interlock-keyboard <address> <command>...
// Runs the command on a console that nothing else uses, and types Ctrl-C there when the test says so.

#include "platform/process-win32.hpp"
#include "platform/signals.hpp"

using namespace interlock;

int main(int count, char** values) {
  constexpr const char* kAgain = "--on-new-console";
  auto arguments = own_arguments(count, values);
  if (arguments.at(0) != kAgain) {
    // With no console to inherit, a child is given a new one.
    ::FreeConsole();
    arguments.insert(arguments.begin(), {own_program(), kAgain});
    return wait_for_child(spawn({arguments, own_environment(), "", process_traits(), {}, true})).code;
  }
  if (DWORD only = 0; ::GetConsoleProcessList(&only, 1) != 1) {
    return 1;
  }
  const StopSignals unheeded;
  ::SetConsoleCtrlHandler(nullptr, FALSE);
  const ProcessId child =
      spawn({{arguments.begin() + 2, arguments.end()}, own_environment(), "", process_traits(), {}, true});
  Channel test = Channel::connect(arguments[1]);
  test.send({{"keyboard", token_of(own_process())}});
  if (test.receive()) {
    ::GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
  }
  const ExitStatus status = wait_for_child(child);
  return status.signal != 0 ? 200 + status.signal : status.code;
}
