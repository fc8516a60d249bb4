#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/error.hpp"
#include "base/file.hpp"

namespace interlock::fuzz {

/// Each fuzzer defines this. It may refuse its input with an Error; any other exception is a finding.
void take(std::string_view input);

inline void require(bool holds, const char* what) {
  if (!holds) {
    std::fprintf(stderr, "It does not hold that %s\n", what);
    std::abort();
  }
}

/// For parsers that read a file.
inline fs::path as_file(std::string_view input) {
  static const ScratchFolder folder;
  write_file(folder.path() / "input", input);
  return folder.path() / "input";
}

}  // namespace interlock::fuzz
