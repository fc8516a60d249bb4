#pragma once

#include <optional>
#include <string>

#include "base/file.hpp"

namespace interlock {

/// A run that died left its queue, trace and viewer saying that it runs. For one of those files in the
/// folder of a run that is not live, this gives the text that the run never wrote. It is empty for any other
/// file, and if the run finished its evidence.
std::optional<std::string> missing_report(const fs::path& folder, const fs::path& file);

}  // namespace interlock
