#include "plan/spec_file.hpp"

#include "fuzz.hpp"
#include "plan/claim_syntax.hpp"

void interlock::fuzz::take(std::string_view input) {
  for (const auto& [resource, pool] : read_spec_file(as_file(input))) {
    require(as_resource_name(resource) == resource, "a resource's name is in its normal form");
    require(pool.size == pool.items.size(), "a pool is as large as its list");
    for (const Item& item : pool.items) {
      require(!item.id.empty() && item.slots > 0, "an item has an id and slots");
    }
  }
}
