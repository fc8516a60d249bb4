// A test's job, as tests/e2e/support/job.py is on Linux. It does its arguments in order.
//
// post:FLAG    creates a flag              await:FLAG   waits for one
// say:TEXT     prints a line               flood:N      prints a line of that many bytes
// env:NAME     prints a variable           folder:      prints the name of its folder
// listen:PORT  takes a loopback port       reach:PORT   connects to one
// sleep:MS     works for that long         copy:PATH    copies this program
// ctrl-c:      types that on its console   deaf:        ignores Ctrl-C and Ctrl-Break
// exit:N       ends with that status       crash:       writes to address zero
// use:NAME     appends to witness.log when it started and when it ended using NAME
// child:WORDS  starts another job, whose arguments are separated by commas
// detach:WORDS the same, but that job has no console

#include <algorithm>
#include <filesystem>
#include <functional>
#include <iostream>
#include <list>
#include <map>
#include <span>

#include "board-win32.hpp"

namespace {

std::string own_path() {
  std::string path(MAX_PATH, '\0');
  path.resize(::GetModuleFileNameA(nullptr, path.data(), MAX_PATH));
  return path;
}

void start_job(std::string words, DWORD flags) {
  std::ranges::replace(words, ',', ' ');
  std::string line = "job " + words;
  STARTUPINFOA startup{.cb = sizeof startup};
  PROCESS_INFORMATION started{};
  if (!::CreateProcessA(own_path().c_str(), line.data(), nullptr, nullptr, TRUE, flags, nullptr, nullptr,
                        &startup, &started)) {
    throw std::runtime_error("cannot start " + line);
  }
}

void say(const std::string& line) {
  std::cout << line << '\n' << std::flush;
}

void crash(const std::string& /*value*/) {
  ::SetErrorMode(SEM_NOGPFAULTERRORBOX);
  volatile int* volatile nowhere = nullptr;
  *nowhere = 0;
}

void type_ctrl_c(const std::string& /*value*/) {
  HANDLE input = ::CreateFileW(L"CONIN$", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                               nullptr, OPEN_EXISTING, 0, nullptr);
  const INPUT_RECORD key{KEY_EVENT, {.KeyEvent = {TRUE, 1, 'C', 0, {L'\3'}, LEFT_CTRL_PRESSED}}};
  DWORD written = 0;
  ::WriteConsoleInputW(input, &key, 1, &written);
}

BOOL WINAPI ignore_event(DWORD /*kind*/) {
  return TRUE;
}

}  // namespace

int main(int count, char** values) try {
  using Value = const std::string&;
  std::list<board::Use> uses;
  const std::map<std::string, std::function<void(Value)>> verbs{
      {"await", board::await},
      {"child", [](Value words) { start_job(words, 0); }},
      {"copy", [](Value path) { std::filesystem::copy_file(own_path(), path); }},
      {"crash", crash},
      {"ctrl-c", type_ctrl_c},
      {"deaf", [](Value) { ::SetConsoleCtrlHandler(ignore_event, TRUE); }},
      {"detach", [](Value words) { start_job(words, DETACHED_PROCESS); }},
      {"env", [](Value name) { say(name + "=" + board::variable(name)); }},
      {"flood", [](Value bytes) { say(std::string(std::stoul(bytes), 'x')); }},
      {"folder", [](Value) { say("in " + std::filesystem::current_path().filename().string()); }},
      {"listen", board::listen_on},
      {"post", board::post},
      {"reach", board::connect_to},
      {"say", say},
      {"sleep", [](Value milliseconds) { ::Sleep(std::stoul(milliseconds)); }},
      {"use", [&](Value name) { uses.emplace_back(name); }}};
  for (const std::string argument : std::span(values, static_cast<std::size_t>(count)).subspan(1)) {
    const std::string verb = argument.substr(0, argument.find(':'));
    const std::string value = argument.substr(verb.size() + 1);
    if (verb == "exit") {
      return std::stoi(value);
    }
    verbs.at(verb)(value);
  }
  return 0;
} catch (const std::exception& error) {
  say(error.what());
  return 1;
}
