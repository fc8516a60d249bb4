#pragma once

#include <optional>
#include <string>

#include "plan/plan.hpp"

/// A claim on a resource that nothing sizes is a mutex of that name. So a misspelt claim is valid, and
/// silently protects nothing.
namespace interlock {

/// The resource with a size that a name without one probably stands for. Names that differ as the members of
/// a series do, such as db1 and db2, are not typos of each other.
std::optional<std::string> resource_one_typo_from(const std::string& name, const Resources& resources);

/// A warning for each such name that the plan's jobs claim.
Strings misspelt_claim_warnings(const Resources& resources, const Plan& plan);

}  // namespace interlock
