#pragma once

#include <vector>

#include "lease/claim.hpp"
#include "plan/declarations.hpp"

namespace interlock {

/// The claims of a PARALLEL_SAFE job on its OUTPUTS: each path exclusively, and the folders above it shared,
/// since another job's output may be one of those. Throws UsageError if a path is outside the build tree.
///
/// A path is usually an argument of the command too, which the evidence must not hold. So it is the claim's
/// scope, and all of them show as "build:outputs".
std::vector<Claim> claims_on_outputs(const Strings& outputs, const BuildFolder& build);

}  // namespace interlock
