#pragma once

#include <iosfwd>

#include "evidence/run_record.hpp"

namespace interlock {

/// Writes the text of junit.xml for a finished run, quoting the logs in its evidence folder.
void write_junit(std::ostream& stream, const RunRecord& run, const fs::path& folder);

}  // namespace interlock
