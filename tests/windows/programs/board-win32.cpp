#include "board-win32.hpp"

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace board {
namespace {

std::filesystem::path file(const std::string& name) {
  return std::filesystem::path(variable("JOB_BOARD")) / name;
}

// Under Wine, two appends at once can overwrite each other.
void witness(const std::string& event, const std::string& name) {
  HANDLE turn = ::CreateMutexW(nullptr, FALSE, L"interlock-test-witness");
  ::WaitForSingleObject(turn, INFINITE);
  std::ofstream(file("witness.log"), std::ios::app | std::ios::binary)
      << std::chrono::steady_clock::now().time_since_epoch().count() << ' ' << ::GetCurrentProcessId() << ' '
      << event << ' ' << name << '\n';
  ::ReleaseMutex(turn);
  ::CloseHandle(turn);
}

// `attach` is bind or connect.
SOCKET open_socket(const std::string& port, decltype(&::bind) attach, const std::string& verb) {
  WSADATA unused;
  ::WSAStartup(MAKEWORD(2, 2), &unused);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = ::htons(static_cast<u_short>(std::stoi(port)))};
  address.sin_addr.s_addr = ::htonl(INADDR_LOOPBACK);
  const SOCKET made = ::WSASocketW(AF_INET, SOCK_STREAM, 0, nullptr, 0, WSA_FLAG_NO_HANDLE_INHERIT);
  if (attach(made, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::runtime_error("cannot " + verb + " port " + port);
  }
  return made;
}

}  // namespace

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

void post(const std::string& flag) {
  const std::ofstream created(file(flag));
}

void await(const std::string& flag) {
  while (!exists(file(flag))) {
    if (exists(file("test-over")) || !exists(file("."))) {
      std::exit(99);
    }
    ::Sleep(20);
  }
}

Use::Use(std::string name) : name_(std::move(name)) {
  witness("start", name_);
}

Use::~Use() {
  witness("end", name_);
}

SOCKET listen_on(const std::string& port) {
  const SOCKET server = open_socket(port, ::bind, "bind");
  ::listen(server, SOMAXCONN);
  return server;
}

SOCKET connect_to(const std::string& port) {
  return open_socket(port, ::connect, "reach");
}

}  // namespace board
