#pragma once

#include <span>

namespace interlock {

/// Fills up to 256 bytes from the system's cryptographic generator, or throws. There is no weaker fallback.
void fill_secure_random(std::span<unsigned char> bytes);

}  // namespace interlock
