#include "platform/secure_random.hpp"
#include "platform/system-win32.hpp"
//
#include <bcrypt.h>

#include <system_error>

namespace interlock {

void fill_secure_random(std::span<unsigned char> bytes) {
  const auto size = static_cast<ULONG>(bytes.size());
  if (::BCryptGenRandom(nullptr, bytes.data(), size, BCRYPT_USE_SYSTEM_PREFERRED_RNG) < 0) {
    throw std::system_error(std::make_error_code(std::errc::io_error),
                            "cannot get random bytes from the system");
  }
}

}  // namespace interlock
