// The hook's recording, and the readers of the properties in it.

#include "model/recording.hpp"

#include "fuzz.hpp"
#include "model/keywords.hpp"
#include "model/native_facts.hpp"

void interlock::fuzz::take(std::string_view input) {
  for (const RecordedTest& test : parse_recording(input, "/build").tests) {
    require(!test.command.empty(), "a test has a command");
    place_of(test);
    native_facts_of(test);
    property_keywords(test);
    if (const auto* kind = test.last("_INTERLOCK_KIND")) {
      command_keywords(test, *kind);
    }
  }
}
