#include <filesystem>

#include "base/file.hpp"
#include "catch.hpp"
#include "lease/ledger_record.hpp"

using namespace interlock;

// A seed in an older format is skipped whole, and the fuzzer then starts from nothing.
TEST_CASE("every line of the ledger's fuzz seeds is a record") {
  int records = 0;
  for (const auto& seed : fs::directory_iterator(LEDGER_SEEDS)) {
    for (const auto& line : split(read_file(seed.path()), "\r\n")) {
      INFO(line);
      const auto record = decode_record(line);
      REQUIRE(record);
      CHECK(encode_record(*record) == line);
      ++records;
    }
  }
  CHECK(records > 0);
}
