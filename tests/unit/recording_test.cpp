#include "model/recording.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "catch.hpp"

namespace interlock {

TEST_CASE("a recording's arguments keep their line ends, whichever kind CMake writes") {
  const std::string recorded =
      "|\nadd_test|4||name|program|one\ntwo|three\r\nfour|||||_interlock_note|4||end|3.25|||||||";
  const std::string written =
      boost::algorithm::replace_all_copy(recorded, "\n", GENERATE(as<std::string>{}, "\n", "\r\n"));
  CHECK(parse_recording(written, ".").tests.at(0).command == Strings{"program", "one\ntwo", "three\r\nfour"});
}

}  // namespace interlock
