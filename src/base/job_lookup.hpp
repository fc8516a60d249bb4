#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace interlock {

struct JobName {
  std::string_view id;
  std::string_view name;
};

/// The ID of the one job with the ID or name that a user gave. Throws UsageError if there is none, or
/// several. `place`, such as "this tree", is for that message.
std::string look_up_job(const std::vector<JobName>& jobs, const std::string& id_or_name,
                        const std::string& place);

}  // namespace interlock
