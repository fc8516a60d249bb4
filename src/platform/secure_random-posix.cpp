#include <unistd.h>

#include "platform/errors-posix.hpp"
#include "platform/secure_random.hpp"

namespace interlock {

void fill_secure_random(std::span<unsigned char> bytes) {
  if (::getentropy(bytes.data(), bytes.size()) != 0) {
    throw_errno("cannot get random bytes from the system");
  }
}

}  // namespace interlock
