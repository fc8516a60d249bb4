#pragma once

#include "cli/tree_choice.hpp"

namespace interlock {

/// Has CMake describe the tree's targets, by configuring it again, unless it already has. Returns
/// whether it did.
bool ensure_code_model(const BuildTree& tree, const std::string& configuration);

/// Builds the targets that the chosen jobs run, and no others. `recording` is the choice's. Throws Error
/// if the build fails.
void build_for(TreeChoice choice, const BuildTree& tree, Recording recording);

}  // namespace interlock
