#include "base/text.hpp"

#include "catch.hpp"

using namespace interlock;

TEST_CASE("terminal escapes become visible text") {
  CHECK(printable("a\x1b[2Jb\n") == "a\\x1b[2Jb\\x0a");
  CHECK(printable("a\n\xc2\x9b", true) == "a\n\\x9b");
  CHECK(printable("caf\xc3\xa9 \xff") == "caf\xc3\xa9 \xef\xbf\xbd");
}

TEST_CASE("the nearest spelling is suggested") {
  CHECK(did_you_mean("RESORCES", {"RETRIES", "RESOURCES"}) == " Did you mean 'RESOURCES'?");
  CHECK(did_you_mean("x", {}).empty());
}
