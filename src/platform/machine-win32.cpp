#include "platform/machine.hpp"
#include "platform/system-win32.hpp"
//
#include <ws2tcpip.h>

#include <algorithm>
#include <array>
#include <bit>

namespace interlock {
namespace {

bool connects_in_time(SOCKET socket, const sockaddr* address, int size) {
  u_long without_waiting = 1;
  ::ioctlsocket(socket, FIONBIO, &without_waiting);
  if (::connect(socket, address, size) == 0) {
    return true;
  }
  // Windows retries a refused call for seconds, though a loopback port answers at once.
  timeval patience{0, 100000};
  fd_set connected{1, {socket}};
  fd_set refused = connected;
  return ::WSAGetLastError() == WSAEWOULDBLOCK && ::select(0, nullptr, &connected, &refused, &patience) > 0 &&
         connected.fd_count > 0 && refused.fd_count == 0;
}

template <class Address>
bool accepts(const Address& address, int family, u_short port) {
  const SOCKET socket = ::WSASocketW(family, SOCK_STREAM, 0, nullptr, 0, WSA_FLAG_NO_HANDLE_INHERIT);
  bool connected = connects_in_time(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address);
  // A socket can be given the very port it is calling, and then connects to itself.
  sockaddr_in6 own{};
  int size = sizeof own;
  if (connected && ::getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size) == 0 &&
      own.sin6_port == port) {
    const linger reset{1, 0};
    ::setsockopt(socket, SOL_SOCKET, SO_LINGER, reinterpret_cast<const char*>(&reset), sizeof reset);
    connected = false;
  }
  ::closesocket(socket);
  return connected;
}

}  // namespace

std::string host_name() {
  std::array<wchar_t, 256> name{};
  auto size = static_cast<DWORD>(name.size());
  ::GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size);
  return narrow(name.data());
}

std::string system_name() {
  return "Windows";
}

std::int64_t usable_processors() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  // A mask covers one group of up to 64 processors.
  return ::GetProcessAffinityMask(::GetCurrentProcess(), &allowed, &all) && allowed != all
             ? std::popcount(allowed)
             : std::int64_t{::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)};
}

std::int64_t usable_memory_bytes() {
  MEMORYSTATUSEX memory{sizeof memory};
  ::GlobalMemoryStatusEx(&memory);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  ::QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof job, nullptr);
  const bool limited = (job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY) != 0;
  return static_cast<std::int64_t>(limited ? std::min<DWORDLONG>(memory.ullTotalPhys, job.JobMemoryLimit)
                                           : memory.ullTotalPhys);
}

bool loopback_port_accepts(int port) {
  static WSADATA library;
  static const int started [[maybe_unused]] = ::WSAStartup(MAKEWORD(2, 2), &library);
  const auto number = ::htons(static_cast<u_short>(port));
  sockaddr_in four{AF_INET, number};
  four.sin_addr.s_addr = ::htonl(INADDR_LOOPBACK);
  sockaddr_in6 six{AF_INET6, number};
  six.sin6_addr = in6addr_loopback;
  return accepts(four, AF_INET, number) || accepts(six, AF_INET6, number);
}

bool standard_output_is_terminal() {
  DWORD mode = 0;
  return ::GetConsoleMode(::GetStdHandle(STD_OUTPUT_HANDLE), &mode) != 0;
}

}  // namespace interlock
