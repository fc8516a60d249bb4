// Stands in for Python in examples/two-checkouts: interlock-test-guestbook checks.py <test> <port or folder>
// Its tests use the port and the folder as those of checks.py do, and speak no HTTP. Where those pause, these
// post "<WHO>-has-port" or "<WHO>-has-folder" and await "go".

#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

#include "board-win32.hpp"

namespace {

void work_with(const std::string& thing) {
  board::post(board::variable("WHO") + "-has-" + thing);
  board::await("go");
}

void check_page(const std::string& port) {
  const board::Use use("port");
  const SOCKET server = board::listen_on(port);
  work_with("port");
  // The client hangs up first, so that the port is not left in TIME_WAIT.
  ::closesocket(board::connect_to(port));
  ::closesocket(::accept(server, nullptr, nullptr));
  ::closesocket(server);
}

void check_book(const std::filesystem::path& folder, const std::string& test) {
  const board::Use use("folder");
  const std::string name = board::variable("WHO") + "-" + test;
  create_directory(folder);
  std::ofstream(folder / "entries.txt") << name;
  work_with("folder");
  std::ifstream book(folder / "entries.txt");
  if (const std::string found(std::istreambuf_iterator<char>(book), {}); found != name) {
    throw std::runtime_error("signed " + name + ", but the book holds " + found);
  }
}

}  // namespace

int main(int count, char** values) try {
  const std::vector<std::string> arguments(values, values + count);
  if (!std::filesystem::exists(arguments.at(1))) {
    throw std::runtime_error("there is no script " + arguments[1]);
  }
  if (arguments.at(2).starts_with("keeps-")) {
    check_book(arguments.at(3), arguments[2]);
  } else {
    check_page(arguments.at(3));
  }
  return 0;
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}
