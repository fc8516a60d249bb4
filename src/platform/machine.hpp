#pragma once

#include <cstdint>
#include <string>

namespace interlock {

std::string host_name();

/// As CMake spells it: "Linux" or "Windows".
std::string system_name();

/// The processors and memory that this process may use, within its container's limits.
std::int64_t usable_processors();
std::int64_t usable_memory_bytes();

/// Whether something accepts TCP connections on this loopback port, over IPv4 or IPv6.
bool loopback_port_accepts(int port);

bool standard_output_is_terminal();

}  // namespace interlock
