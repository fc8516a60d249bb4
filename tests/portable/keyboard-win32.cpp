// interlock-keyboard <address> <command>...
// Runs the command on a console that nothing else uses, and types Ctrl-C there when the test says so.

#include "platform/process-win32.hpp"
#include "platform/signals.hpp"

using namespace interlock;

namespace {

// Under Wine, GenerateConsoleCtrlEvent() would reach only this process's group.
void type_ctrl_c() {
  const Handle input =
      opened(::CreateFileW(L"CONIN$", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                           nullptr, OPEN_EXISTING, 0, nullptr),
             "cannot open the console");
  const INPUT_RECORD key{KEY_EVENT, {.KeyEvent = {TRUE, 1, 'C', 0, {L'\3'}, LEFT_CTRL_PRESSED}}};
  DWORD written = 0;
  ::WriteConsoleInputW(raw(input), &key, 1, &written);
}

}  // namespace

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
    type_ctrl_c();
  }
  const ExitStatus status = wait_for_child(child);
  return status.signal != 0 ? 200 + status.signal : status.code;
}
