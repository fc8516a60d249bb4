#include "fuzz.hpp"
#include "plan/sharing.hpp"

void interlock::fuzz::take(std::string_view input) {
  const ClaimsFile file = parse_claims_file(std::string(input), "input");
  require(parse_claims_file(claims_file_text(file), "output") == file, "a file reads back as it was written");
  for (const SharedResource& resource : resources_in(file)) {
    require(!resource.users.empty() && resource.users.back().test < file.tests.size(),
            "a resource's users are tests of the file");
  }
}
