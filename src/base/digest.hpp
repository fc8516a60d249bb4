#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace interlock {

/// The 128-bit XXH3 hash, as 32 hex digits. It identifies content; it does not resist an attacker.
std::string digest_of(std::string_view bytes);
std::string digest_of_stream(std::istream& stream);

/// The 64-bit XXH3 hash, the same on every machine.
std::uint64_t stable_hash(std::string_view bytes);

/// Random lower-case hex digits, never all zero.
std::string random_hex(std::size_t digits);

}  // namespace interlock
