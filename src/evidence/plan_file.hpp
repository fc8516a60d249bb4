#pragma once

#include <iosfwd>

#include "base/file.hpp"
#include "evidence/run_plan.hpp"

namespace interlock {

/// Writes the text of tool-plan.json, from which read_plan recovers the whole plan.
void write_plan(std::ostream& stream, const RunPlan& plan);
RunPlan read_plan(const fs::path& file);

}  // namespace interlock
