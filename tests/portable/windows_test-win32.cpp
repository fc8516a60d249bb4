#include "platform/process-win32.hpp"
//
#include <csignal>

#include "base/text.hpp"
#include "catch.hpp"
#include "platform/files.hpp"
#include "platform/signals.hpp"
#include "stage.hpp"

using namespace interlock;
using namespace interlock::testing;

namespace {

ProcessId start_at_keyboard(Stage& stage, Strings command) {
  const auto keyboard = fs::path(own_program()).replace_filename("interlock-keyboard.exe");
  command.insert(command.begin(), {keyboard.string(), stage.address()});
  return stage.start(command);
}

}  // namespace

TEST_CASE("only an exception's exit code counts as a signal") {
  const Stage stage;
  const auto ending = [&](DWORD code) {
    return stage.run(exec({}, actor({"exit", std::to_string(static_cast<int>(code))}))).status;
  };
  CHECK(signal_name(ending(STATUS_ACCESS_VIOLATION).signal) == "exception 0xC0000005");
  CHECK(ending(STATUS_CONTROL_C_EXIT).signal == SIGINT);
  CHECK(ending(0xFFFFFFFF).code == -1);
  CHECK(ending(256).code == 256);
}

TEST_CASE("of two spellings of a variable the later counts") {
  Stage stage;
  stage.environment.insert(stage.environment.end(), {"Spelling=early", "SPELLING=late"});
  CHECK(stage.run(actor({"variable", "SPELLING"})).output == "late");
  CHECK(stage.run(actor({"variable", "Spelling"})).output.empty());
}

TEST_CASE("exec runs cmd.exe and batch files") {
  const Stage stage;
  CHECK(stage.run(exec({}, {"cmd", "/c", "exit", "5"})).status.code == 5);
  write_file(stage.folder() / "script.bat", "@exit %1\r\n");
  CHECK(stage.run(exec({}, {"./script.bat", "6"})).status.code == 6);
}

TEST_CASE("a batch file on PATH needs its suffix, except for exec") {
  Stage stage;
  write_file(stage.folder() / "script.bat", "@exit 6\r\n");
  stage.environment.push_back("PATH=" + stage.folder().string());
  CHECK(stage.run(actor({"find", "script"})).output.empty());
  CHECK(stage.run(actor({"find", "script.bat"})).output == (stage.folder() / "script.bat").generic_string());
  CHECK(stage.run(exec({}, {"script"})).status.code == 6);
}

TEST_CASE("a path has one real spelling") {
  const Stage stage;
  const fs::path real = real_path(stage.folder());
  fs::create_directory(real / "Mixed Case");
  CHECK(real_path(lower_case((real / "Mixed Case/New").generic_string())).string() ==
        (real / "Mixed Case" / "new").string());
  CHECK(real.root_name().string() == upper_case(stage.folder().root_name().string()));
}

TEST_CASE("a helper keeps its parent's id from being reused") {
  Stage stage;
  const ProcessId starter = stage.start(actor({"leave-helper", stage.address()}));
  const ProcessToken token = token_of(starter);
  const Actor helper = stage.meet("helper");
  CHECK(stage.finish(starter).code == 0);
  // An id is given up a moment after its process has ended, so one that ends later is waited for.
  const ProcessId later = stage.start(actor({"exit", "0"}));
  const ProcessToken later_token = token_of(later);
  stage.finish(later);
  for (const Micros until = steady_now() + kPatience;
       token_of(later) == later_token && steady_now() < until;) {
    Poller().wait(10 * kMillisecond);
  }
  CHECK(token_of(starter) == token);
}

TEST_CASE("a killed guardian's job is gone before its lease") {
  Stage stage;
  const ProcessId first = stage.start(exec({"--exclusive"}, actor({"leave-survivor", stage.address()})));
  const Actor parent = stage.meet("parent");
  const Actor survivor = stage.meet("survivor");
  const ProcessId second = stage.start(exec({}, actor({"stay", stage.address()})));
  const ProcessId guardian = process_named(stage.board_with(2).tickets[0].guardian).value();
  REQUIRE(::TerminateProcess(raw(open_process(guardian, PROCESS_TERMINATE)), 1));
  stage.meet("job");
  CHECK(parent.has_ended());
  CHECK(survivor.has_ended());
  CHECK(stage.finish(first).code == 1);
  CHECK(stage.finish(second).code == 0);
}

TEST_CASE("doctor finds that locking and supervision work, and says what Windows lacks") {
  const Stage stage;
  const Captured doctor = stage.run({fs::absolute(INTERLOCK_PROGRAM).string(), "doctor"});
  INFO(doctor.output);
  CHECK(doctor.succeeded());
  CHECK(doctor.output.find("Windows has no namespaces") != std::string::npos);
}

TEST_CASE("Ctrl-C reaches the command, and exec ends as it does") {
  Stage stage;
  const ProcessId child = start_at_keyboard(stage, exec({}, actor({"report-signal", stage.address()})));
  Actor job = stage.meet("listener");
  stage.meet("keyboard").line.send({{"now"}});
  REQUIRE(wait_readable(job.line.handle(), kPatience));
  CHECK(job.line.receive().value().parts.at(0) == "Ctrl-C");
  CHECK(stage.finish(child).code == 7);
}

TEST_CASE("Ctrl-C cancels a wait") {
  Stage stage;
  const ProcessId first = stage.start(exec({"--exclusive"}, actor({"stay", stage.address()})));
  Actor holder = stage.meet("job");
  const ProcessId waiter = start_at_keyboard(stage, exec({}, actor({"exit", "0"})));
  stage.board_with(2);
  stage.meet("keyboard").line.send({{"now"}});
  CHECK(stage.finish(waiter).code == 130);
  CHECK(holder.answers());
  holder.dismiss();
  CHECK(stage.finish(first).code == 0);
}
