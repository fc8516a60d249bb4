#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  interlock::fuzz::take({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const interlock::Error& refusal) {
  interlock::fuzz::require(*refusal.what() != '\0', "a refusal has a message");
  return 0;
}
