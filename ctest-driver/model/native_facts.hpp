#pragma once

#include "model/recording.hpp"
#include "plan/declarations.hpp"

namespace interlock {

struct ResourceGroups {
  std::size_t count = 0;
  std::vector<GroupDemand> demands;
  Strings problems;
};

/// Reads RESOURCE_GROUPS, such as "2,gpus:1;gpus:4,crypto:1".
ResourceGroups resource_groups_of(const RecordedTest& test);

NativeFacts native_facts_of(const RecordedTest& test);

}  // namespace interlock
