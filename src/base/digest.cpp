#include "base/digest.hpp"

#include <fmt/format.h>

#include <istream>
#include <random>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace interlock {
namespace {

std::string hex_of(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

std::string digest_of(std::string_view bytes) {
  return hex_of(XXH3_128bits(bytes.data(), bytes.size()));
}

std::string digest_of_stream(std::istream& stream) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  std::vector<char> block(std::size_t{1} << 17);
  while (stream.read(block.data(), static_cast<std::streamsize>(block.size())).gcount() > 0) {
    XXH3_128bits_update(&state, block.data(), static_cast<std::size_t>(stream.gcount()));
  }
  return hex_of(XXH3_128bits_digest(&state));
}

std::uint64_t stable_hash(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::string random_hex(std::size_t digits) {
  thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  std::string hex;
  while (hex.find_first_not_of('0') == std::string::npos) {
    hex.clear();
    while (hex.size() < digits) {
      hex += fmt::format("{:016x}", generator());
    }
    hex.resize(digits);
  }
  return hex;
}

}  // namespace interlock
